package topology

import "testing"

func TestNamesRoundTrip(t *testing.T) {
	if len(Algorithms()) <= int(oneShot) || len(Collectives()) != len(methods) {
		t.Errorf("some are missing from %v or %v", Algorithms(), Collectives())
	}
	for _, a := range Algorithms() {
		if got, err := ParseAlgorithm(a.String()); got != a || err != nil {
			t.Errorf("%v parses as %v, %v", a, got, err)
		}
	}
	for _, c := range Collectives() {
		if got, err := ParseCollective(c.String()); got != c || err != nil {
			t.Errorf("%v parses as %v, %v", c, got, err)
		}
	}
}

func TestParsingIsForgiving(t *testing.T) {
	for _, name := range []string{"DoubleTree", " double tree\n", "DOUBLE_TREE"} {
		if got, err := ParseAlgorithm(name); got != DoubleTree || err != nil {
			t.Errorf("%q parses as %v, %v", name, got, err)
		}
	}
}

func TestUnknownNamesListTheKnown(t *testing.T) {
	_, err := ParseAlgorithm("rnig")
	wantError(t, err, `unknown algorithm "rnig": use one of auto, ring, tree`)
	_, err = ParseCollective("")
	wantError(t, err, `unknown collective "": use one of all-reduce, broadcast`)
}
