package strategy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/strategy/internal/safetensors"
	"github.com/rondo-go/rondo/tensor"
)

// The metadata that makes a safetensors file a checkpoint.
const (
	formatVersion = "1"

	keyPrefix   = "rondo."
	keyVersion  = keyPrefix + "version"
	keySaves    = keyPrefix + "saves"
	keyInputs   = keyPrefix + "inputs"
	keyChecksum = keyPrefix + "crc32c"
	// keyLazy is there only if some variable is lazy. It is outside the checksum,
	// so that a reader that does not know it can still open the file.
	keyLazy = keyPrefix + "lazy"
	// keyTerms is only in what a joiner is given.
	keyTerms = keyPrefix + "terms"
)

// state is what a checkpoint holds, and what a joiner is given.
type state struct {
	values  map[string]tensor.Tensor
	cursors map[string]cursor
	lazy    map[string]recipe
	saves   int64
	terms   terms // nil in a checkpoint
	// foreign has the tensors of a file whose types Rondo lacks.
	foreign map[string]safetensors.Raw
}

func (s *Strategy) stateWith(values map[string]tensor.Tensor) state {
	st := state{values: values, cursors: map[string]cursor{}, lazy: map[string]recipe{}, saves: s.saves}
	for name, v := range s.variables {
		if v.lazy {
			st.lazy[name] = v.recipe()
		}
	}
	for name, in := range s.inputs {
		st.cursors[name] = in.at
	}
	return st
}

// checkFits returns an error unless st has every variable. It may have more.
func (s *Strategy) checkFits(st state) error {
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if raw, found := st.foreign[name]; found {
			return fmt.Errorf("its variable %q has the type %.20q, which Rondo lacks: convert it", name, raw.DType)
		}
		value, found := st.values[name]
		if !found {
			return fmt.Errorf("it has no variable %q", name)
		}
		if own := s.variables[name].copies[0]; !sameKind(value, own) {
			return fmt.Errorf("its variable %q is %s, and this program's is %s", name, kindOf(value), kindOf(own))
		}
	}
	for name, in := range s.inputs {
		if err := in.check(st.cursors[name]); err != nil {
			return fmt.Errorf("its dataset %q does not match this program's: %w", name, err)
		}
	}
	_, err := s.lacking(st)
	return err
}

// install gives a replica its part of a state that fits. The first also takes
// what belongs to the worker.
func (s *Strategy) install(st state, local int, holdsSums bool) {
	for name, v := range s.variables {
		v.assign(local, st.values[name], holdsSums)
	}
	if local == 0 {
		s.saves = st.saves
		for name, in := range s.inputs {
			in.at = st.cursors[name]
		}
	}
}

// parts returns the state as a file, in parts that share the values' memory.
func (st state) parts() ([][]byte, error) {
	inputs, err := json.Marshal(st.cursors)
	if err != nil {
		return nil, err
	}
	f := safetensors.File{Tensors: st.values, Metadata: map[string]string{
		keyVersion: formatVersion, keySaves: strconv.FormatInt(st.saves, 10), keyInputs: string(inputs),
	}}
	f.Metadata[keyChecksum] = checksum(f)
	if err := errors.Join(putUnlessEmpty(f, keyTerms, st.terms), putUnlessEmpty(f, keyLazy, st.lazy)); err != nil {
		return nil, err
	}
	return safetensors.Encode(f)
}

// putUnlessEmpty adds a JSON object to a file's metadata.
func putUnlessEmpty[V any](f safetensors.File, key string, object map[string]V) error {
	if len(object) == 0 {
		return nil
	}
	encoded, err := json.Marshal(object)
	f.Metadata[key] = string(encoded)
	return err
}

func (st state) write(w io.Writer) error {
	parts, err := st.parts()
	if err != nil {
		return err
	}
	for _, part := range parts {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (st state) encode() ([]byte, error) {
	parts, err := st.parts()
	return bulk.Join(parts...), err
}

func decodeState(data []byte) (state, error) {
	return readState(bulk.Reader(data), int64(len(data)))
}

// readState also accepts a file from another program, which has only tensors.
func readState(r io.Reader, size int64) (state, error) {
	f, err := safetensors.Read(r, size)
	st := state{values: f.Tensors, foreign: f.Foreign}
	ours := func(key string) bool { return strings.HasPrefix(key, keyPrefix) }
	if err != nil || !slices.ContainsFunc(slices.Collect(maps.Keys(f.Metadata)), ours) {
		return st, err
	}
	if version := f.Metadata[keyVersion]; version != formatVersion {
		return st, fmt.Errorf("it is corrupt, or needs a later Rondo: its format version is %.20q, and this one reads %s", version, formatVersion)
	}
	if f.Metadata[keyChecksum] != checksum(f) {
		return st, errors.New("it is corrupt: its contents do not match their checksum")
	}
	if st.saves, err = strconv.ParseInt(f.Metadata[keySaves], 10, 64); err != nil || st.saves < 0 {
		return st, fmt.Errorf("it is corrupt: %s is %.20q", keySaves, f.Metadata[keySaves])
	}
	if err := json.Unmarshal([]byte(f.Metadata[keyInputs]), &st.cursors); err != nil {
		return st, fmt.Errorf("it is corrupt: %s: %w", keyInputs, err)
	}
	if err := json.Unmarshal([]byte(cmp.Or(f.Metadata[keyTerms], "null")), &st.terms); err != nil {
		return st, fmt.Errorf("it is corrupt: %s: %w", keyTerms, err)
	}
	if err := json.Unmarshal([]byte(cmp.Or(f.Metadata[keyLazy], "null")), &st.lazy); err != nil {
		return st, fmt.Errorf("it is corrupt: %s: %w", keyLazy, err)
	}
	return st, nil
}

// checksum covers what the file means rather than its bytes, so that it holds
// when another program loads the file and saves it again.
func checksum(f safetensors.File) string {
	h := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, key := range []string{keyVersion, keySaves, keyInputs} {
		fmt.Fprintf(h, "%s\n", f.Metadata[key])
	}
	all := map[string]safetensors.Raw{}
	maps.Copy(all, f.Foreign)
	for name, t := range f.Tensors {
		all[name] = safetensors.Raw{DType: safetensors.TypeName(t.DType()), Shape: t.Shape(), Data: stored(t)}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		raw := all[name]
		fmt.Fprintf(h, "%s\n%s\n%v\n", name, raw.DType, raw.Shape)
		bulk.Each(len(raw.Data), func(start, end int) { _, _ = h.Write(raw.Data[start:end]) })
	}
	return fmt.Sprintf("%08x", h.Sum32())
}
