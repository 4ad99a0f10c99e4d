//go:build unix

package outfile

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestReplacesWholeThroughALink(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("report", []byte("old"), 0o600))
	require.NoError(t, os.Symlink("report", "link"))
	reader, err := os.Open("report")
	require.NoError(t, err)
	defer reader.Close()

	file := New("link", 0o666)
	require.NoError(t, file.Write([]byte("new")))
	seen, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "old", string(seen), "the old file was written over")
	assert.Equal(t, "new", content(t, "report"))

	file.Discard()
	assert.NoFileExists(t, "report")
	require.NoError(t, file.Write([]byte("newer")))
	assert.Equal(t, "newer", content(t, "report"))
	info, err := os.Stat("report")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestAppendsToStreams(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GITHUB_STEP_SUMMARY", "summary")
	require.NoError(t, os.WriteFile("summary", []byte("old "), 0o600))
	log, err := os.Create("log")
	require.NoError(t, err)
	defer log.Close()
	_, err = log.WriteString("old ")
	require.NoError(t, err)
	for path, written := range map[string]string{"summary": "summary", fmt.Sprint("/dev/fd/", log.Fd()): "log"} {
		file := New(path, 0o666)
		file.Discard()
		require.NoError(t, file.Write([]byte("new")))
		assert.Equal(t, "old new", content(t, written))
	}

	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	pipe, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer pipe.Close()
	file := New("pipe", 0o666)
	file.Discard()
	require.NoError(t, file.Write([]byte("new")))
	piped, err := io.ReadAll(pipe)
	require.NoError(t, err)
	assert.Equal(t, "new", string(piped))
}
