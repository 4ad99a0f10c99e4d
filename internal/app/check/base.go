package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/input/git"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// readBase reads the request's paths as its git revision has them. It returns
// the names in the repository of those that were there.
func (r Request) readBase(ctx context.Context, repository *git.Repository, in *input) (existed map[string]bool, err error) {
	r.Step("reading " + r.Base)
	base, err := repository.Base(ctx, r.Base)
	if err != nil {
		return nil, err
	}
	tree, err := repository.Tree(ctx, base.ID)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.Base, err)
	}
	defer tree.Close()
	existed = map[string]bool{}
	old, err := r.paths().convert(func(path string) (string, error) {
		name, err := repository.Name(path)
		if err != nil {
			return "", fmt.Errorf("%w\n  fix: check one repository at a time, or give the old manifests with --base-file", err)
		}
		if existed[name] = has(tree, name); !existed[name] {
			return "", nil
		}
		return name, nil
	})
	if err != nil {
		return nil, err
	}
	label := r.Base
	if base.Behind > 0 {
		label = base.ID[:shortID]
		in.gaps = append(in.gaps, behind(r.Base, label, base.Behind))
	}
	set, err := old.build(ctx, tree, manifest.Loader{})
	if failure := cmp.Or(context.Cause(ctx), tree.Err()); failure != nil || errors.Is(err, kustomize.ErrRunaway) {
		return nil, fmt.Errorf("reading %s: %w", r.Base, cmp.Or(failure, err))
	}
	err = rename(&set, errors.Join(err, set.UnclearError()), func(name string) string { return label + ":" + filepath.ToSlash(name) })
	if err != nil {
		// The change may be the very one that mends it, so this must not block.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		in.gaps = append(in.gaps, validation.Gap{Reason: "what was in the parts of " + r.Base + " that cannot be read: " + cause})
	}
	for _, name := range tree.Unread() {
		in.gaps = append(in.gaps, unreadSubmodule("what "+r.Base+" had", name))
	}
	in.noteSwallowed(set.Documents)
	in.base = set.Documents
	return existed, nil
}

// shortID is how many digits of a commit's id the Linux kernel cites.
const shortID = 12

func behind(target, mergeBase string, commits int) validation.Gap {
	count := fmt.Sprintf("%d commits", commits)
	if commits == 1 {
		count = "1 commit"
	}
	return validation.Gap{Reason: fmt.Sprintf("what is new in %s: this branch is %s behind it, and was compared with their merge base %s; merge or rebase to check the two together", target, count, mergeBase)}
}

func unreadSubmodule(what, name string) validation.Gap {
	return validation.Gap{Reason: what + " in the submodule " + name + ": this clone lacks its commit; fetch it with git submodule update --init, without --depth"}
}

// pruned returns the documents of the base that the change no longer has.
func (r Request) pruned(catalog *stores.Catalog, in *input) []manifest.Document {
	if len(in.base) == 0 {
		return nil
	}
	kept := map[stores.Key]bool{}
	for _, doc := range slices.Concat(in.written, in.deleted) {
		kept[r.keyOf(catalog, doc)] = true
	}
	var pruned []manifest.Document
	for _, doc := range in.base {
		if key := r.keyOf(catalog, doc); !kept[key] && key.Name != "" && !survivesPrune(doc) {
			kept[key], pruned = true, append(pruned, doc)
		}
	}
	return pruned
}

func (r Request) keyOf(catalog *stores.Catalog, doc manifest.Document) stores.Key {
	key := stores.KeyOf(plan.ObjectRef{APIVersion: doc.APIVersion, Kind: doc.Kind, Namespace: cmp.Or(doc.Namespace, r.Namespace, "default"), Name: doc.Name})
	if kind := catalog.Kind(key.GroupKind()); kind != nil {
		return kind.Key(key.Namespace, key.Name)
	}
	return key
}

// survivesPrune knows the marks by which Argo CD, Flux and Helm keep an object.
func survivesPrune(doc manifest.Document) bool {
	var object struct {
		Metadata struct{ Labels, Annotations map[string]string }
	}
	_ = json.Unmarshal(doc.JSON, &object) // What has the wrong type is no such mark.
	labels, annotations := object.Metadata.Labels, object.Metadata.Annotations
	const fluxPrune = "kustomize.toolkit.fluxcd.io/prune"
	return strings.Contains(annotations["argocd.argoproj.io/sync-options"], "Prune=false") ||
		annotations[fluxPrune] == "disabled" || labels[fluxPrune] == "disabled" ||
		annotations["helm.sh/resource-policy"] == "keep"
}
