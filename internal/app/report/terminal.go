package report

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Terminal returns the options that suit w: a terminal gets its own width, and
// colour unless NO_COLOR is set or TERM is dumb. A file or a pipe gets neither.
func Terminal(w io.Writer) Options {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return Options{}
	}
	options := Options{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil {
		options.Width = width
	}
	return options
}
