package collective

import (
	"encoding/binary"
	"errors"
	"reflect"
	"testing"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/shardtree"
)

// The fuzzer's numbers are varints, so that most are small enough to mean something.
func asVarints(list numbers) (data []byte) {
	for _, n := range list {
		data = binary.AppendVarint(data, n)
	}
	return data
}

func fromVarints(data []byte) (list numbers) {
	for n, size := binary.Varint(data); size > 0; n, size = binary.Varint(data) {
		list.put(n)
		data = data[size:]
	}
	return list
}

func checkSet(t *testing.T, s shardtree.Set, shards int) {
	t.Helper()
	end := -1
	for _, run := range s {
		if run.Lo <= end || run.Hi <= run.Lo || run.Hi > shards {
			t.Fatalf("%v is no set of %d shards", s, shards)
		}
		end = run.Hi
	}
}

// A member's report in a balanced call is refused, or offers shards that exist and is written as it was read.
func FuzzShardReport(f *testing.F) {
	f.Add(asVarints(report{busy: 9, pace: 2, pause: 1, unbegun: 5, offer: shardtree.Set{{Lo: 1, Hi: 3}, {Lo: 7, Hi: 10}}}.encode()))
	f.Add(asVarints(numbers{0, 0, 0, 0, 1 << 40}))
	f.Fuzz(func(t *testing.T, data []byte) {
		const shards = 40
		r, err := decodeReport(fromVarints(data), shards)
		if err != nil {
			return
		}
		checkSet(t, r.offer, shards)
		if again, err := decodeReport(r.encode(), shards); err != nil || !reflect.DeepEqual(again, r) || min(r.busy, r.pace, r.pause) < 0 {
			t.Fatalf("%+v is read back as %+v, %v", r, again, err)
		}
	})
}

// The deals that a joiner is sent are refused whole, or name shards that exist and are written as they were read.
func FuzzDealBook(f *testing.F) {
	book := &dealBook{pages: []page{
		{key: dealKey{shards: 10}, deal: shardtree.Even(10, []uint32{0, 2, 5})},
		{key: dealKey{shards: 1, balanced: true, restricted: true}, deal: shardtree.Even(1, []uint32{0, 2})},
	}}
	f.Add(asVarints(book.encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		team := &agree.Team{Members: []uint32{0, 1}}
		var got, again dealBook
		if err := got.adopt(fromVarints(data), team); err != nil {
			if !errors.Is(err, errGarbled) || len(got.pages) > 0 {
				t.Fatalf("it keeps %d pages after %v", len(got.pages), err)
			}
			return
		}
		for _, p := range got.pages {
			for _, share := range p.deal.Shares {
				checkSet(t, share, p.key.shards)
			}
		}
		if err := again.adopt(got.encode(), team); err != nil || !reflect.DeepEqual(again.pages, got.pages) {
			t.Fatalf("%v is read back as %v, %v", got.encode(), again.encode(), err)
		}
	})
}
