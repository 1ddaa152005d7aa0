package kernel

import "testing"

func TestOverlap(t *testing.T) {
	buf := make([]byte, 8)
	for _, c := range []struct {
		name string
		a, b []byte
		want bool
	}{
		{"same", buf, buf, true},
		{"inside", buf, buf[3:4], true},
		{"by one byte", buf[:5], buf[4:], true},
		{"adjacent", buf[:4], buf[4:], false},
		{"empty inside", buf, buf[3:3], false},
		{"nil", nil, nil, false},
		{"apart", buf, make([]byte, 8), false},
	} {
		if Overlap(c.a, c.b) != c.want || Overlap(c.b, c.a) != c.want {
			t.Errorf("%s: want %t both ways round", c.name, c.want)
		}
	}
}
