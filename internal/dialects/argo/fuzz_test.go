package argo_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// FuzzRender judges a change with every part of the dialect. The three streams
// hold a JSON document on each line. The pipeline turns a panic into an
// undecided result, so none may occur.
func FuzzRender(f *testing.F) {
	addConformanceCases(f)
	p := ruletest.Pipeline(f)
	f.Fuzz(func(t *testing.T, state, written, deleted, edits []byte) {
		streams := rewrite(t, [][]any{documents(state), documents(written), documents(deleted)}, edits)
		store := stores.NewStore()
		store.Update(func(tx *stores.Txn) {
			tx.Know(stores.Scope{})
			for _, o := range decodeAll(t, p.Catalog(), streams[0], false) {
				tx.Put(o)
			}
		})
		overlays := overlaysOf(decodeAll(t, p.Catalog(), streams[1], true), decodeAll(t, p.Catalog(), streams[2], false))
		service := proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: p, BaseStoreProvider: store})

		output, result := service.ValidateSync(t.Context(), overlays)
		require.False(t, result.Undecided(), "%v", result.Error)
		_, err := json.Marshal(proposalvalidator.NewVerdict(output, result))
		require.NoError(t, err)
		for _, plan := range output.Plans {
			require.GreaterOrEqual(t, min(plan.LowestPods, plan.PeakPods), int64(0))
			for _, step := range plan.Steps {
				require.GreaterOrEqual(t, min(step.StableReplicas, step.CanaryReplicas), int64(0))
			}
		}
	})
}

func addConformanceCases(f *testing.F) {
	paths, err := filepath.Glob("../../../test/conformance/testdata/*/*.txtar")
	require.NoError(f, err)
	require.NotEmpty(f, paths)
	for i, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(f, err)
		streams := map[string][]byte{}
		for _, file := range archive.Files {
			parsed, _ := manifest.Parse(file.Name, file.Data) // a case also holds files that are no manifests
			for _, document := range parsed {
				lines := bytes.NewBuffer(streams[file.Name])
				require.NoError(f, json.Compact(lines, document.JSON))
				streams[file.Name] = append(lines.Bytes(), '\n')
			}
		}
		state := streams["live.yaml"]
		if state == nil {
			state = streams["state.yaml"]
		}
		if bytes.Contains(slices.Concat(state, streams["proposal.yaml"]), []byte("argoproj.io")) {
			f.Add(state, streams["proposal.yaml"], streams["delete.yaml"], binary.BigEndian.AppendUint32(nil, uint32(i)*0x9e3779b1))
		}
	}
}

// documents leaves out the lines that are not JSON.
func documents(stream []byte) (all []any) {
	for line := range bytes.Lines(stream) {
		var document any
		if json.Unmarshal(line, &document) == nil {
			all = append(all, document)
		}
	}
	return all
}

// rewrite reads four bytes of edits at a time: two pick a value in the documents, and two
// what takes its place. Mutating the text alone mostly just breaks its syntax.
func rewrite(t *testing.T, streams [][]any, edits []byte) [][]any {
	const maxEdits = 16
	awkward := []any{
		nil, true, false, 0, 1, -1, 100, 101, math.MaxInt32, math.MinInt32, math.MaxInt64, 0.5,
		"", "0", "-1", "0%", "-5%", "2147483647%", "-1h", "2562047h", "{{", "{{args.x}}", ".", "*",
		[]any{}, []any{nil}, []any{""}, []any{map[string]any{}}, map[string]any{},
	}
	for n := 0; n < maxEdits && len(edits) >= 4; n, edits = n+1, edits[4:] {
		var all []slot
		for _, stream := range streams {
			all = appendSlots(all, stream)
		}
		if len(all) == 0 {
			break
		}
		target, choice := all[int(binary.BigEndian.Uint16(edits))%len(all)], int(binary.BigEndian.Uint16(edits[2:]))
		value := awkward[choice/4%len(awkward)]
		if choice%4 == 0 {
			value = all[choice/4%len(all)].value
		}
		if text := marshal(t, value); len(text) < 4<<10 {
			target.set(documents(text)[0]) // a copy, or the tree could hold itself
		}
	}
	return streams
}

// slot is a place in a JSON tree.
type slot struct {
	value any
	set   func(any)
}

func appendSlots(all []slot, tree any) []slot {
	switch tree := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			all = appendSlots(append(all, slot{tree[key], func(value any) { tree[key] = value }}), tree[key])
		}
	case []any:
		for i, item := range tree {
			all = appendSlots(append(all, slot{item, func(value any) { tree[i] = value }}), item)
		}
	}
	return all
}

func marshal(t *testing.T, value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

// decodeAll leaves out what is no object of the catalog.
func decodeAll(t *testing.T, catalog *stores.Catalog, stream []any, strict bool) (objects []*stores.Object) {
	for _, document := range stream {
		if o, _ := catalog.Decode(marshal(t, document), stores.DecodeOptions{Namespace: ruletest.Namespace, Strict: strict}); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// overlaysOf takes the first mention of each object, as a second is a usage error.
func overlaysOf(written, deleted []*stores.Object) map[string]*stores.StoreOverlay {
	overlays, seen := map[string]*stores.StoreOverlay{}, map[stores.Key]bool{}
	for i, o := range slices.Concat(written, deleted) {
		if seen[o.Key] {
			continue
		}
		seen[o.Key] = true
		alias := o.Kind.Aliases()[0]
		if overlays[alias] == nil {
			overlays[alias] = &stores.StoreOverlay{}
		}
		if overlay := overlays[alias]; i < len(written) {
			overlay.Modifications = append(overlay.Modifications, o)
		} else {
			overlay.Deletions = append(overlay.Deletions, o.Key)
		}
	}
	return overlays
}
