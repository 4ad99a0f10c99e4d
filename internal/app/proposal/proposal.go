// Package proposal turns the documents of a change into overlays.
package proposal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// ErrEmpty is returned for a change without documents, which is more likely a
// broken pipe than a wish to change nothing.
var ErrEmpty = errors.New("the change has no documents: check the paths, or the command that should have produced them")

// Decoded is one change, decoded.
type Decoded struct {
	Overlays map[string]*stores.StoreOverlay
	// Written and Deleted are what Overlays hold, in the order of the documents.
	Written []*stores.Object
	Deleted []stores.Key
	// Writes has the readable documents of every kind, in their order.
	Writes []Write
	Input  validation.Input
	// gaps are the documents that may matter and cannot be judged.
	gaps    []validation.Gap
	repeats []validation.Finding
	// removed has the deletions of every kind.
	removed   []validation.Occurrence
	deletions []manifest.Document
	// namespace is for the documents that name none.
	namespace string
}

// New decodes the documents that a change writes and deletes. namespace is for
// those that name none.
func New(ctx context.Context, catalog *stores.Catalog, written, deleted []manifest.Document, namespace string) (*Decoded, error) {
	if len(written)+len(deleted) == 0 {
		return nil, ErrEmpty
	}
	readable, gaps := Readable(catalog, written)
	objects, err := Decode(ctx, catalog, readable, stores.DecodeOptions{Namespace: namespace, Strict: true})
	if err != nil {
		return nil, err
	}
	victims, err := Decode(ctx, catalog, deleted, stores.DecodeOptions{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	p := &Decoded{Overlays: map[string]*stores.StoreOverlay{}, namespace: namespace, gaps: append(gaps, Swallowed(deleted)...)}
	p.Input.Ignored = len(written) - len(readable)
	p.Writes = writesOf(catalog, readable, objects, namespace)
	p.noteEncrypted(catalog, written, namespace)
	if err := p.write(objects, readable); err != nil {
		return nil, err
	}
	for _, o := range victims {
		if o == nil {
			p.Input.Ignored++
			continue
		}
		overlay := p.overlay(o.Kind)
		overlay.Deletions, p.Deleted = append(overlay.Deletions, o.Key), append(p.Deleted, o.Key)
	}
	p.removed, p.deletions = removals(catalog, written, deleted, namespace), deleted
	p.Input.Objects, p.Input.Deletions = len(p.Written), len(p.Deleted)
	return p, nil
}

// Decode decodes documents in parallel. The result has one entry for each, nil
// where the kind is not in the catalog.
func Decode(ctx context.Context, catalog *stores.Catalog, documents []manifest.Document, options stores.DecodeOptions) ([]*stores.Object, error) {
	return decodeEach(ctx, documents, options, func(document manifest.Document, own stores.DecodeOptions) (*stores.Object, error) {
		return catalog.Decode(document.JSON, own)
	})
}

// decoder takes the options that are the document's own.
type decoder func(manifest.Document, stores.DecodeOptions) (*stores.Object, error)

func decodeEach(ctx context.Context, documents []manifest.Document, options stores.DecodeOptions, decode decoder) ([]*stores.Object, error) {
	objects := make([]*stores.Object, len(documents))
	options.Pool = new(stores.Pool)
	err := parallel.Each(ctx, len(documents), func(i int) (err error) {
		own := options
		// An application gives its documents a namespace that their JSON lacks.
		own.Namespace = cmp.Or(documents[i].Namespace, options.Namespace)
		if documents[i].Origin != nil {
			own.Origin = documents[i].Origin
		}
		if objects[i], err = decode(documents[i], own); err != nil {
			return fmt.Errorf("%s: %w", place(documents[i]), err)
		}
		return nil
	})
	return objects, err
}

// write refuses two different documents for one object: the order of applying
// them would decide, and a change has no order.
func (p *Decoded) write(objects []*stores.Object, documents []manifest.Document) error {
	first := make(map[stores.Key]int, len(objects))
	var errs []error
	for i, o := range objects {
		p.noteRepeats(documents[i], o)
		if o == nil {
			p.ignore(documents[i])
			continue
		}
		if j, found := first[o.Key]; found {
			if !bytes.Equal(documents[i].JSON, documents[j].JSON) && !sameContent(o, objects[j]) {
				errs = append(errs, fmt.Errorf("%s: %s is also defined, differently, at %s; keep one of them, or check them separately",
					place(documents[i]), o.Key, place(documents[j])))
			}
			continue
		}
		first[o.Key] = i
		overlay := p.overlay(o.Kind)
		overlay.Modifications, p.Written = append(overlay.Modifications, o), append(p.Written, o)
	}
	return errors.Join(errs...)
}

// sameContent is true for two copies of a kind that no plan depends on, such as a
// ConfigMap or a claim that several overlays share.
func sameContent(a, b *stores.Object) bool {
	return (a.Kind.MetadataOnly || a.Kind.PerDecision) && a.Digest == b.Digest
}

func (p *Decoded) ignore(document manifest.Document) {
	p.Input.Ignored++
	switch kind := schema.FromAPIVersionAndKind(document.APIVersion, document.Kind); {
	case kind.Kind == "Rollout", kind.Kind == "Canary" && kind.Group == "flagger.app":
		p.gaps = append(p.gaps, validation.Gap{Object: refOf(document), Reason: "preroll has no dialect for " + kind.GroupKind().String()})
	case policy.Misspelt(document) != nil:
		p.gaps = append(p.gaps, validation.Gap{
			Object: refOf(document),
			Reason: place(document) + " looks like a Policy, but lacks apiVersion: preroll.dev/v1 or kind: Policy",
		})
	}
}

func refOf(document manifest.Document) plan.ObjectRef {
	return plan.ObjectRef{APIVersion: document.APIVersion, Kind: document.Kind, Namespace: document.Namespace, Name: document.Name}
}

func (p *Decoded) overlay(kind *stores.Kind) *stores.StoreOverlay {
	alias := kind.Aliases()[0]
	if p.Overlays[alias] == nil {
		p.Overlays[alias] = &stores.StoreOverlay{}
	}
	return p.Overlays[alias]
}

// Verdict makes the public document from the results of judging p.
func (p *Decoded) Verdict(output *pipeline.PipelineResult, result *validation.ValidationResult) *validation.Verdict {
	verdict := proposalvalidator.NewVerdict(output, result)
	verdict.Input, verdict.NotChecked = p.Input, append(verdict.NotChecked, p.gaps...)
	verdict.Deleted = p.removed
	return verdict
}

// Judge asks service about p. An error means that it could not decide.
func (p *Decoded) Judge(ctx context.Context, service *proposalvalidator.Service) (*validation.Verdict, error) {
	return p.judge(ctx, service, p.Overlays)
}

// JudgeLast is Judge for a caller that is done with p's objects and documents. It lets
// them go, so that a large change is not held both as written and as it lands.
func (p *Decoded) JudgeLast(ctx context.Context, service *proposalvalidator.Service) (*validation.Verdict, error) {
	overlays := p.Overlays
	p.Overlays, p.Written, p.Writes = nil, nil, nil
	return p.judge(ctx, service, overlays)
}

func (p *Decoded) judge(ctx context.Context, service *proposalvalidator.Service, overlays map[string]*stores.StoreOverlay) (*validation.Verdict, error) {
	output, result := service.ValidateSync(ctx, overlays)
	if result.Undecided() {
		return nil, result.Error
	}
	verdict := p.Verdict(output, result)
	p.AddRepeats(verdict, service.Weigh)
	return verdict, nil
}

func place(document manifest.Document) string {
	file, line := document.Origin.Line("")
	return fmt.Sprintf("%s:%d", file, line)
}
