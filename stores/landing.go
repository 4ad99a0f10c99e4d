package stores

import (
	"slices"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// Landing is what is known of the way in which a manifest reaches the cluster.
type Landing struct {
	// Applier names the tool and its setting for a message, as in "Argo CD, with Replace=true,".
	Applier string
	// Untouched is true if the base has the same manifest.
	Untouched bool
	// Reverted is true if the change returns the manifest's files to an earlier commit.
	Reverted bool
	// Merged is true if the object is what the applier makes of the manifest and the live
	// object. Otherwise it is the manifest.
	Merged bool
	// ForeignReplicas is true if the merged spec.replicas is not the manifest's.
	ForeignReplicas bool
	// Replaced is true if nothing of the live object stays but its identity and status.
	Replaced bool
	// Recreated is true if the applier deletes the live object and makes a new one.
	Recreated bool
	// Unpinned is the controller's revision label that the apply takes out of a Service's
	// selector, or "".
	Unpinned string
}

// Landing is the zero value unless o, which may be nil, comes from a manifest of a change.
func (o *Object) Landing() Landing {
	if landing := o.notes().landing; landing != nil {
		return *landing
	}
	return Landing{}
}

// AsStored returns what the document of a written object decodes to in a state. It is nil
// if that takes decoding it again, or if o is.
func (o *Object) AsStored(origin Origin) *Object {
	if o == nil || len(o.Findings) > 0 || o.Kind.Decode != nil && !o.Kind.ReadsAlike {
		return nil
	}
	stored := *o
	stored.note(func(n *notes) { n.origin = origin })
	return &stored
}

// Landed returns the object of a manifest as it lands. merged is nil if it lands as it is
// written. So it does if either has errors, which are reported on the manifest.
func (c *Catalog) Landed(written *Object, merged []byte, landing Landing, pool *Pool) *Object {
	source := written
	landing.Merged = false
	if merged != nil && !slices.ContainsFunc(written.Findings, validation.Finding.IsError) {
		decoded, _ := c.Decode(merged, DecodeOptions{Namespace: written.Key.Namespace, Origin: written.notes().origin, Pool: pool})
		if decoded != nil && decoded.Key == written.Key && !slices.ContainsFunc(decoded.Findings, validation.Finding.IsError) {
			source, landing.Merged = decoded, true
			decoded.Revision, decoded.Findings, decoded.ForeignReplicas = written.Revision, written.Findings, landing.ForeignReplicas
		}
	}
	if landing == (Landing{}) {
		return written
	}
	o := *source
	o.Whole = landing.Replaced
	o.note(func(n *notes) { n.landing = &landing })
	return &o
}
