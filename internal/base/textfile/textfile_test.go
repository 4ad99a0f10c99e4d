package textfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRead(t *testing.T) {
	for name, test := range map[string]struct{ data, want string }{
		"empty":           {"", ""},
		"UTF-8":           {"aö\r\n", "aö\r\n"},
		"byte order mark": {"\xef\xbb\xbfaö", "aö"},
		"UTF-16LE":        {"\xff\xfea\x00\xf6\x00", "aö"},
		"UTF-16BE":        {"\xfe\xff\x00a\x00\xf6", "aö"},
		"Windows-1252":    {"a\xf6", "a\uFFFD"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, []byte(test.data), 0o600))
		text, err := Read(path)
		require.NoError(t, err, name)
		require.Equal(t, test.want, string(text), name)
	}
}
