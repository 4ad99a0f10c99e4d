package proposal

import "github.com/preroll-dev/preroll/pkg/validation"

// NoteEmpty lists as not checked the files of the change that hold nothing, as a
// command that failed leaves them.
func (p *Decoded) NoteEmpty(files []string) {
	for _, file := range files {
		p.gaps = append(p.gaps, validation.Gap{Reason: "what the change should have in " + file + ": there are no documents in it"})
	}
}
