package source

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/config"
)

func readBody(response *http.Response, limit config.Size) ([]byte, error) {
	if response.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	return readAtMost(response.Body, limit)
}

func readAtMost(reader io.Reader, limit config.Size) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("read the body: %w", err)
	}
	if len(body) > int(limit) {
		return nil, tooLarge(limit)
	}
	return body, nil
}

func tooLarge(limit config.Size) error {
	return fmt.Errorf("the body is larger than maxSize (%s)", limit)
}

// decodeBody undoes Content-Encoding: gzip. A bucket may label a tar.gz so
// without compressing it again, and that one stays the file that it is.
func decodeBody(body []byte, header http.Header, limit config.Size) ([]byte, error) {
	encoding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	if !strings.Contains(encoding, "gzip") || !isGzip(body) || holdsTar(body) {
		return body, nil
	}
	return gunzip(body, limit)
}

func holdsTar(zipped []byte) bool {
	const magicAt, magic = 257, "ustar"
	inflated, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return false
	}
	start := make([]byte, magicAt+len(magic))
	_, err = io.ReadFull(inflated, start)
	// Text may have those letters there too, but no zeros, which pad a tar header.
	return err == nil && string(start[magicAt:]) == magic && bytes.IndexByte(start, 0) >= 0
}

func gunzip(zipped []byte, limit config.Size) ([]byte, error) {
	inflated, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, fmt.Errorf("read the body: %w", err)
	}
	return readAtMost(inflated, limit)
}
