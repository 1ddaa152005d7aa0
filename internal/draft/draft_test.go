package draft

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

// A chief can be evicted between the agreement to publish and the rename.
func TestAnOvertakenDraftCannotBePublished(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	draftOf := func(text string) *Draft {
		d, err := Write(path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	older, newer := draftOf("older"), draftOf("newer")
	if err := newer.Publish(); err != nil {
		t.Fatal(err)
	}
	latest := draftOf("latest")
	if older.Publish() == nil {
		t.Error("the older draft was published")
	}
	if got, err := os.ReadFile(path); string(got) != "newer" {
		t.Errorf("the file holds %q, want newer: %v", got, err)
	}
	if err := latest.Publish(); err != nil {
		t.Errorf("the older writer spoilt a later draft: %v", err)
	}
}
