package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATokenFileAsPeopleSaveIt(t *testing.T) {
	wide := strings.Join(strings.Split("one\r\ntwo\r\n", ""), "\x00") + "\x00"
	for text, wantErr := range map[string]string{
		"\uFEFFone\r\ntwo\r\n":    "",
		"\xff\xfe" + wide:         "",
		"# Gr\xf6\xdfe\rone\rtwo": "",
		wide:                      "tokens:1: the token has an invisible",
		"one\r\ntwo\u200b":        "tokens:2: the token has an invisible",
	} {
		path := filepath.Join(t.TempDir(), "tokens")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		tokens, err := LoadTokens(path)
		if wantErr != "" {
			require.ErrorContains(t, err, wantErr)
			continue
		}
		require.NoError(t, err)
		for _, token := range []string{"one", "two"} {
			_, err := Static(func() Tokens { return tokens }).Authenticate(t.Context(), token)
			require.NoError(t, err, "%q", text)
		}
	}
}
