package launch

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnUpdateAppearsBeforeTheNextIsRead(t *testing.T) {
	var out bytes.Buffer
	c := newConsole(&out, io.Discard, true)
	other := readerFunc(func([]byte) (int, error) {
		if got := out.String(); got != "[0] 10%\r[0] 20%\r" {
			t.Errorf("while the worker runs, the output is %q", got)
		}
		c.copyLines(&out, strings.NewReader("hello\n"), 1)
		return 0, io.EOF
	})
	c.copyLines(&out, io.MultiReader(strings.NewReader("10%\r20%\r"), other, strings.NewReader("\n30%\r")), 0)
	if err := c.close(); err != nil || out.String() != "[0] 10%\r[0] 20%\r\n[1] hello\n[0] 30%\r\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestCRLFIsOneLineEndingHoweverItIsRead(t *testing.T) {
	const text = "a\r\n\r\n\nb"
	for _, src := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var out bytes.Buffer
		c := newConsole(&out, io.Discard, true)
		c.copyLines(&out, src, 0)
		if err := c.close(); err != nil || out.String() != "[0] a\r\n[0] \r\n[0] \n[0] b\n" {
			t.Errorf("got %q, %v", &out, err)
		}
	}
}
