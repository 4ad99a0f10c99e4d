package git

import "context"

// Clone checks out one revision of a remote repository in an empty folder. An
// empty ref is the default branch.
func Clone(ctx context.Context, folder, url, ref string, submodules bool) error {
	if ref == "" {
		ref = "HEAD"
	}
	steps := [][]string{
		{"init", "--quiet"},
		// Submodules with a relative URL are found through the remote.
		{"remote", "add", "--", "origin", url},
		{"fetch", "--quiet", "--depth=1", "--no-auto-gc", "--", "origin", ref},
		{"checkout", "--quiet", "FETCH_HEAD"},
	}
	if submodules {
		steps = append(steps, []string{"submodule", "--quiet", "update", "--init", "--recursive"})
	}
	for _, step := range steps {
		if _, err := gitIn(folder).run(ctx, step...); err != nil {
			return err
		}
	}
	return nil
}
