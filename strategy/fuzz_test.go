package strategy

import (
	"bytes"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/strategy/internal/safetensors"
	"github.com/rondo-go/rondo/tensor"
)

// Whatever a checkpoint with a right checksum says of its datasets and lazy variables, it is refused, or else it can be
// installed and saved again.
func FuzzCheckpointMetadata(f *testing.F) {
	f.Add(`{"d":{"epoch":1,"step":4,"used":[4],"ended":[false]}}`, `{"w":{"trainable":true}}`)
	f.Add(`{}`, `{"w":{"onRead":"mean"},"flag":{}}`)
	f.Add(`null`, `{"flag":{"onRead":"sum"},"absent":{}}`)
	f.Fuzz(func(t *testing.T, inputs, lazy string) {
		file := safetensors.File{
			Tensors:  map[string]tensor.Tensor{"w": tensor.Vector[float32](1, 2), "flag": tensor.Scalar(true)},
			Metadata: map[string]string{keyVersion: formatVersion, keySaves: "1", keyInputs: inputs, keyLazy: lazy},
		}
		file.Metadata[keyChecksum] = checksum(file)
		parts, err := safetensors.Encode(file)
		if err != nil {
			return
		}
		s := &Strategy{worker: &worker{groups: make([]*rondo.Group, 1)}, variables: map[string]*variable{}}
		s.inputs = map[string]*input{"d": {s: s, name: "d", globalBatch: 4}}
		st, err := decodeState(bytes.Join(parts, nil))
		if err != nil || s.checkFits(st) != nil {
			return
		}
		if err := s.adopt(st); err != nil {
			t.Fatal(err)
		}
		s.install(st, 0, true)
		for name := range st.lazy {
			if got := s.variables[name].copies[0]; !got.Equal(file.Tensors[name]) {
				t.Errorf("lazy variable %q is %v", name, got)
			}
		}
		saved, err := s.stateWith(st.values).encode()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := decodeState(saved); err != nil || len(again.lazy) != len(st.lazy) || s.checkFits(again) != nil {
			t.Errorf("saved again, it has the lazy variables %v: %v", again.lazy, err)
		}
	})
}
