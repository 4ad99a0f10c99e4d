// Package check is the work behind `preroll check`: it gathers a change and the
// state under it, and has the change judged.
package check

import (
	"context"
	"io"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/app/admit"
	"github.com/preroll-dev/preroll/internal/app/apiclient"
	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/proposal"
	"github.com/preroll-dev/preroll/internal/base/apply"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// Request says where a change and its state come from. Paths are files, folders
// or "-" for Stdin.
type Request struct {
	Files, Kustomizations, Deletions []string
	// Base is a git revision of Files and Kustomizations, and BaseFiles are the
	// old manifests themselves. What they have and the change lacks is deleted.
	Base      string
	BaseFiles []string
	// Tracked leaves out the files that were never added to git.
	Tracked bool
	// NoFetch reaches no network for a kustomization's or an application's sources.
	NoFetch bool
	// Namespace is for objects that name none.
	Namespace string
	// Applier is a name that apply.Named takes.
	Applier string
	// Policies are paths to the policies in force.
	Policies []string
	// Config, if set, is checked for the ids of policy rules that do not exist.
	Config *config.Config
	// Versions are those of the flags, which go before the Config's.
	Versions stores.Versions
	// OmitPublished lets the verdict lack the plans from before the change, which take
	// rendering every old object.
	OmitPublished bool

	// The state is State, or else Cluster, or else the base, or else unknown.
	State   []string
	Cluster *rest.Config
	// Context, if set, finds the cluster that a project file names for a destination.
	Context func(name string) (*rest.Config, error)
	// Server, if set, judges the change against its own state.
	Server *apiclient.Client

	Stdin io.Reader
	// Step is told what slow work begins.
	Step func(what string)
}

// Run judges the change. An error means that it could not decide.
func Run(ctx context.Context, rules *pipeline.Pipeline, r Request) (*validation.Verdict, error) {
	in, err := r.read(ctx, rules.Catalog())
	if err != nil {
		return nil, err
	}
	change, err := proposal.New(ctx, rules.Catalog(), in.written, in.deleted, r.Namespace)
	if err != nil {
		return nil, err
	}
	r.Versions = r.Config.Versions("", r.Versions)
	verdict, err := r.judge(ctx, rules, in, change)
	if err != nil {
		return nil, err
	}
	return in.annotate(verdict), nil
}

func (r Request) judge(ctx context.Context, rules *pipeline.Pipeline, in *input, change *proposal.Decoded) (*validation.Verdict, error) {
	if r.Server != nil {
		if err := r.land(ctx, rules.Catalog(), in, change, stores.NewStore().Snapshot()); err != nil {
			return nil, err
		}
		verdict, err := r.ask(ctx, rules.Catalog(), in, change)
		if err != nil {
			return nil, err
		}
		change.AddRepeats(verdict, nil) // The server gets JSON, in which no key is repeated.
		change.Writes = slices.DeleteFunc(change.Writes, func(w proposal.Write) bool { return !holdsData(w.Document) })
		return verdict, admit.New(rules).Amend(ctx, verdict, change, admit.Cluster{View: stores.NewStore().Snapshot(), Rendered: in.rendered})
	}
	state, err := r.state(ctx, rules, in, change)
	if err != nil {
		return nil, err
	}
	cluster := admit.Cluster{View: state.Declaring(r.Versions), Documents: admit.Definitions(in.base, in.state), Rendered: in.rendered}
	// Each part of a large input is let go once the last step that reads it is done.
	in.written, in.deleted, in.state = nil, nil, nil
	if err := r.land(ctx, rules.Catalog(), in, change, state); err != nil {
		return nil, err
	}
	in.base, in.site = nil, proposal.Site{}
	r.Step("judging the change")
	refusals, err := admit.New(rules).Find(ctx, change, cluster)
	if err != nil {
		return nil, err
	}
	view := cluster.View.With(in.policies)
	var mistyped swapWarnings
	if !r.hasState() {
		if mistyped, err = findSwaps(ctx, rules, view, change); err != nil {
			return nil, err
		}
	}
	verdict, err := change.JudgeLast(ctx, r.forReports(serviceOn(rules, view)))
	if err != nil {
		return nil, err
	}
	mistyped.addTo(verdict)
	refusals.AddTo(verdict)
	return verdict, nil
}

func serviceOn(rules *pipeline.Pipeline, view *stores.Snapshot) *proposalvalidator.Service {
	return proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: rules, BaseStoreProvider: view})
}

// forReports spares the service the work that no report shows.
func (r Request) forReports(service *proposalvalidator.Service) *proposalvalidator.Service {
	if r.OmitPublished {
		return service.WithoutFiles()
	}
	return service
}

// land makes the change what its appliers will make of it on a state.
func (r Request) land(ctx context.Context, catalog *stores.Catalog, in *input, change *proposal.Decoded, state *stores.Snapshot) (err error) {
	site := in.site
	site.View, site.Base = state, in.base
	if site.Applier, err = apply.Named(r.Applier); err != nil {
		return err
	}
	return change.Land(ctx, catalog, site)
}
