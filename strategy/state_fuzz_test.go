package strategy

import (
	"bytes"
	"os"
	"testing"

	"github.com/rondo-go/rondo/strategy/internal/safetensors"
)

// FuzzState reads a checkpoint, or what Sync hands to a joiner. It is refused, or is written and read again as the same.
// The metadata is also tried under the right checksum, which a fuzzer would never find.
func FuzzState(f *testing.F) {
	released, err := os.ReadFile("../tests/strategy/testdata/checkpoint-v1.safetensors")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(released, "3", `{"train":{"epoch":1,"step":2,"replicas":2,"used":[1,2],"ended":[false,true]}}`, "")
	f.Add([]byte{}, "0", "{}", `{"variable \"w\"":{"properties":{"shape":"[2]"},"late":true}}`)
	f.Fuzz(func(t *testing.T, file []byte, saves, inputs, jobTerms string) {
		checkReadsBack(t, file)
		framed := safetensors.File{Metadata: map[string]string{keyVersion: formatVersion, keySaves: saves, keyInputs: inputs, keyTerms: jobTerms}}
		framed.Metadata[keyChecksum] = checksum(framed)
		if parts, err := safetensors.Encode(framed); err == nil {
			checkReadsBack(t, bytes.Join(parts, nil))
		}
	})
}

func checkReadsBack(t *testing.T, file []byte) {
	st, err := decodeState(file)
	if err != nil {
		return
	}
	first, err := st.encode()
	if err != nil {
		return // Another program's file may have a tensor whose name Rondo would not write.
	}
	again, err := decodeState(first)
	if err != nil || again.saves != st.saves || again.saves < 0 || len(again.values) != len(st.values) || len(again.cursors) != len(st.cursors) {
		t.Fatalf("%+v is read back as %+v, %v", st, again, err)
	}
	if second, err := again.encode(); err != nil || !bytes.Equal(first, second) {
		t.Fatalf("%q is written again as %q, %v", first, second, err)
	}
	if err := st.terms.checkAgainst(again.terms); err != nil {
		t.Fatalf("the terms differ from themselves: %v", err)
	}
}
