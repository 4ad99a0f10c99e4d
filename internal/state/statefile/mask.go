package statefile

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/redact"
)

var (
	// placeholder matches what a controller fills in, and may fail to: {{args.x}}.
	placeholder = regexp.MustCompile(`\{\{\s*(args|templates)\.[\w.-]+\s*\}\}`)
	// maskedDigest finds the digest in a mask, which may follow the host of a URL.
	maskedDigest = regexp.MustCompile(redact.DigestPrefix + `[0-9a-f]{32}`)
)

// digest stands for a string or a json.Number: equal values get equal digests under one salt.
func digest(salt string, value any) string {
	if _, isNumber := value.(json.Number); isNumber {
		salt += " number" // 3 is not "3".
	}
	sum := hmac.New(sha256.New, []byte(salt))
	sum.Write(fmt.Append(nil, value))
	return redact.DigestPrefix + hex.EncodeToString(sum.Sum(nil)[:16])
}

func mask(salt string, value any) string {
	return digest(salt, value) + strings.Join(placeholder.FindAllString(fmt.Sprint(value), -1), "")
}

func decodeObject(data []byte) (object map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, fmt.Errorf("decoding an object: %w", err)
	}
	return object, nil
}

// restore puts back, in decoded JSON, the values whose digests it is given.
func restore(node any, values map[string]any) any {
	switch node := node.(type) {
	case []any:
		for i, item := range node {
			node[i] = restore(item, values)
		}
	case map[string]any:
		for key, value := range node {
			node[key] = restore(value, values)
		}
	case string:
		if value, found := values[maskedDigest.FindString(node)]; found {
			return value
		}
	}
	return node
}
