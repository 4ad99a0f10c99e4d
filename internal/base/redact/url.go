package redact

import (
	"regexp"
	"strings"
)

// credentialInURL finds a URL with a user or a query, anywhere in a text.
var credentialInURL = regexp.MustCompile(`://[^\s/]*@|://\S*\?\S*=`)

// URL returns the scheme and the host of a URL, and masks the rest: tokens are
// put into the user, the path and the query alike. It need not parse.
func URL(text string) string { return rewriteURL(text, plainMask) }

func rewriteURL(text string, replace func(any) string) string {
	switch public := origin(text); public {
	case text:
		return text
	case "":
		return replace(text)
	default:
		return strings.TrimSuffix(public, "/") + "/" + replace(text)
	}
}

// origin returns the scheme and the host, and a slash if nothing else follows.
func origin(text string) string {
	scheme, rest, found := strings.Cut(text, "://")
	if !found || !identifier.MatchString(scheme) {
		scheme, rest = "", text
	} else {
		scheme += "://"
	}
	// A password may hold a slash, so the last @ counts even if it is in the path.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.ContainsAny(rest[:at], "/?#") {
			return scheme + "host.invalid"
		}
		rest = rest[at+1:]
	}
	if end := strings.IndexAny(rest, "/?#;, \t\r\n"); end >= 0 && rest[end:] != "/" {
		rest = rest[:end]
	}
	return scheme + rest
}
