package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/preroll-dev/preroll/internal/base/textfile"
)

// Tokens is the content of a token file. It is keyed by digest, so that the
// time a lookup takes says nothing about a token.
type Tokens map[[sha256.Size]byte]*Caller

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// LoadTokens reads a file with one token on each line, followed by the
// namespaces it may see: all, if there are none. A file without tokens lets
// nobody in, so that the last one can be revoked.
func LoadTokens(path string) (Tokens, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read the token file: %w", err)
	}
	tokens := Tokens{}
	for i, line := range lineEnd.Split(string(data), -1) {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		// No message quotes the line: any word of it may be a token.
		if strings.ContainsFunc(fields[0], func(char rune) bool { return !unicode.IsPrint(char) || char == unicode.ReplacementChar }) {
			return nil, fmt.Errorf("%s:%d: the token has an invisible or unreadable character; type it again, and save the file as UTF-8", path, i+1)
		}
		digest, namespaces := sha256.Sum256([]byte(fields[0])), fields[1:]
		if tokens[digest] != nil {
			return nil, fmt.Errorf("%s:%d: this token is listed twice; put all its namespaces on one line", path, i+1)
		}
		if slices.ContainsFunc(namespaces, func(n string) bool { return len(validation.IsDNS1123Label(n)) > 0 }) {
			return nil, fmt.Errorf("%s:%d: only namespace names, separated by spaces, may follow a token", path, i+1)
		}
		tokens[digest] = &Caller{
			Name: fmt.Sprintf("the token on line %d", i+1),
			MaySee: func(_ context.Context, namespace string) (bool, error) {
				return len(namespaces) == 0 || slices.Contains(namespaces, namespace), nil
			},
		}
	}
	return tokens, nil
}

// Static authenticates against the tokens that the function returns at that moment.
type Static func() Tokens

// Authenticate implements Authenticator.
func (s Static) Authenticate(_ context.Context, token string) (*Caller, error) {
	if caller := s()[sha256.Sum256([]byte(token))]; caller != nil {
		return caller, nil
	}
	return nil, ErrUnknownToken
}
