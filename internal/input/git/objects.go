package git

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// maxBlobBytes is the most that is read of one file: the size of the largest
// manifest file.
const maxBlobBytes = 256 << 20

// objects reads the blobs of one repository, through one git process.
type objects struct {
	repository *Repository

	// remote is where a partial clone gets the blobs that it lacks.
	remote      string
	remoteKnown bool
	missing     map[string]bool
	// unsurveyed are the trees whose missing blobs are not yet known.
	unsurveyed []string

	process  *exec.Cmd
	stop     context.CancelFunc
	requests io.Writer
	answers  *bufio.Reader
	stderr   bytes.Buffer
}

// read returns a blob as a checkout at path would write it: with the line ends
// and the filters, such as git-crypt, that the work tree has too.
func (o *objects) read(ctx context.Context, id, path string) ([]byte, error) {
	if err := o.start(ctx); err != nil {
		return nil, err
	}
	// Git gives the size from before the filters. So the end is marked by its
	// answer to a second request, for an object that cannot exist.
	marker := rand.Text()
	end := []byte("\n" + marker + " missing\n")
	if _, err := fmt.Fprintf(o.requests, "%s %s\n%s\n", id, strings.ReplaceAll(path, "\n", "?"), marker); err != nil {
		return nil, o.failed(ctx, err)
	}
	header, err := o.answers.ReadString('\n')
	if err != nil {
		return nil, o.failed(ctx, err)
	}
	if !strings.HasPrefix(header, id+" blob ") {
		return nil, o.failed(ctx, fmt.Errorf("git lacks the object %s", id))
	}
	var content []byte
	for !bytes.HasSuffix(content, end) {
		line, err := o.answers.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, o.failed(ctx, err)
		}
		if content = append(content, line...); len(content) > maxBlobBytes+len(end) {
			o.close()
			return nil, fmt.Errorf("the file is larger than the limit of %d MiB", maxBlobBytes>>20)
		}
	}
	return content[:len(content)-len(end)], nil
}

func (o *objects) start(ctx context.Context) error {
	if o.process != nil {
		return nil
	}
	ctx, o.stop = context.WithCancel(ctx)
	process := o.repository.git.command(ctx, "cat-file", "--batch", "--filters")
	o.stderr.Reset()
	process.Stderr = &o.stderr
	requests, inErr := process.StdinPipe()
	answers, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		o.stop()
		return err
	}
	o.process, o.requests, o.answers = process, requests, bufio.NewReader(answers)
	return nil
}

func (o *objects) failed(ctx context.Context, err error) error {
	o.close()
	return failure(ctx, err, o.stderr.String())
}

func (o *objects) close() {
	if o.process != nil {
		o.stop()
		_ = o.process.Wait() // It was told to end.
		o.process = nil
	}
}

// fetch gets those of some blobs that a partial clone lacks, in one request.
// Left to itself, git makes a request for each.
func (o *objects) fetch(ctx context.Context, ids []string) error {
	if err := o.findMissing(ctx); err != nil {
		return err
	}
	var wanted strings.Builder
	for _, id := range ids {
		if o.missing[id] {
			delete(o.missing, id)
			wanted.WriteString(id + "\n")
		}
	}
	if wanted.Len() == 0 {
		return nil
	}
	_, err := o.repository.git.feed(ctx, wanted.String(), "-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags",
		"--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", o.remote)
	if err != nil {
		return fmt.Errorf("fetching what this partial clone lacks from %s: %w", o.remote, err)
	}
	return nil
}

func (o *objects) findMissing(ctx context.Context) error {
	if !o.remoteKnown {
		o.remote, o.remoteKnown, o.missing = o.repository.promisor(ctx), true, map[string]bool{}
	}
	if o.remote == "" || len(o.unsurveyed) == 0 {
		return nil
	}
	out, err := o.repository.git.run(ctx, append([]string{"rev-list", "--objects", "--no-walk", "--missing=print", "--quiet"}, o.unsurveyed...)...)
	for line := range strings.FieldsSeq(out) {
		if id, isMissing := strings.CutPrefix(line, "?"); isMissing {
			o.missing[id] = true
		}
	}
	o.unsurveyed = nil
	return err
}

// promisor returns the remote of a partial clone, or "".
func (r *Repository) promisor(ctx context.Context) string {
	settings, _ := r.git.run(ctx, "config", "--type=bool", "--get-regexp", `^remote\..*\.promisor$`) // It fails if there is none.
	for line := range strings.SplitSeq(settings, "\n") {
		if name, isSet := strings.CutSuffix(line, ".promisor true"); isSet {
			return strings.TrimPrefix(name, "remote.")
		}
	}
	return ""
}
