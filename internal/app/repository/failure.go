package repository

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// noteSource reports what keeps an application from being judged in full.
func (c *Change) noteSource(p *pair, files fs.FS) {
	now := p.after
	gap := func(what, why string) {
		c.NotChecked = append(c.NotChecked, validation.Gap{Reason: what + now.Name + ": " + why, Application: now.Name, Destination: now.Destination})
	}
	cause, unrenderable := now.Unrenderable()
	switch {
	case unrenderable:
		gap("", cause)
	case now.Err != nil:
		if p.touched() {
			c.Findings = append(c.Findings, failures(p, files)...)
		}
	case p.touched() && !p.isApplied():
		gap("the change to ", p.whySkipped())
	default:
		if p.resumes() {
			gap("what resuming starts in ", "the repository does not show what ran while it was suspended")
		}
		for _, cause := range now.Missing {
			gap("a part of ", cause)
		}
		for _, cause := range now.Assumed {
			gap("some values of ", cause)
		}
	}
}

func findingOf(rule *validation.Rule, a *discover.Rendered) validation.Finding {
	f := validation.Finding{Rule: rule.ID, Severity: rule.Severity, Class: rule.Class, Unwaivable: rule.Unwaivable}
	if a != nil {
		f.Application, f.Destination = a.Name, a.Destination
	}
	return f
}

// failures gives a finding for each cause of a render's error.
func failures(p *pair, files fs.FS) (findings []validation.Finding) {
	now := p.after
	for _, cause := range causes(now.Err) {
		f := findingOf(finding.SourceFailed, now)
		d := now.Definition
		f.Object = refOf(d)
		f.Message, f.Fix = cause.Cause, cause.Fix
		if _, err := fs.Stat(files, cause.File); err == nil {
			f.File, f.Line = cause.File, cause.Line
		} else { // The file is missing, or in another repository.
			f.Message = strings.TrimPrefix(firstLine(cause), ": ")
			if f.File = now.File(); d.Origin != nil {
				f.Location = d.Origin.Location("spec")
			}
		}
		f.Message = now.Name + doesNotRender + f.Message
		switch {
		case p.before != nil && p.before.Err != nil && !errors.As(p.before.Err, new(*discover.Unrenderable)):
			f.Severity, f.Preexisting, f.Excused = validation.SeverityWarning, true, "it did not render before this change either"
		case p.before == nil && d.JSON == nil && now.Kind == "chart":
			f.Severity, f.Excused = validation.SeverityWarning, "the chart is new, and whoever installs it may give it other values than its defaults"
		}
		findings = append(findings, f)
	}
	return findings
}

// doesNotRender stands between an application's name and the cause of its failure.
const doesNotRender = " does not render: "

// Cause returns a finding's message without the name of the application that
// fails, which is equal for all that share the cause.
func Cause(f validation.Finding) string {
	if f.Rule == finding.SourceFailed.ID {
		return strings.TrimPrefix(f.Message, f.Application+doesNotRender)
	}
	return f.Message
}

// causes splits joined errors. One without a line only follows from those that have one.
func causes(err error) []*manifest.Error {
	all := leaves(err)
	if placed := slices.DeleteFunc(slices.Clone(all), func(e *manifest.Error) bool { return e.Line == 0 }); len(placed) > 0 {
		return placed
	}
	return all
}

func leaves(err error) (found []*manifest.Error) {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		switch inner := inner.(type) { //nolint:errorlint // The loop unwraps.
		case *manifest.Error:
			return []*manifest.Error{inner}
		case interface{ Unwrap() []error }:
			for _, part := range inner.Unwrap() {
				found = append(found, leaves(part)...)
			}
			// fmt.Errorf joins too, and the words around its parts must not be lost.
			if slices.ContainsFunc(found, func(e *manifest.Error) bool { return e.File != "" }) {
				return found
			}
		}
	}
	cause, fix, _ := strings.Cut(err.Error(), "\n  fix: ")
	return []*manifest.Error{{Cause: strings.ReplaceAll(cause, "\n", "; "), Fix: fix}}
}
