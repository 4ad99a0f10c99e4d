package report

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func TestEveryFormatCanBeAskedForByNameAndByType(t *testing.T) {
	for _, name := range Names() {
		format, err := Parse(name)
		require.NoError(t, err)
		accepted, ok := ForAccept(format.ContentType())
		assert.True(t, ok)
		assert.Equal(t, format, accepted)
	}
	_, err := Parse("yaml")
	assert.ErrorContains(t, err, `"yaml": use one of json, text, markdown`)
}

func TestForAccept(t *testing.T) {
	for header, want := range map[string]Format{
		"":                                    JSON,
		"*/*":                                 JSON,
		"text/*":                              Text,
		"TEXT/Markdown; charset=utf-8":        Markdown,
		"*/*, text/markdown":                  Markdown,
		"text/html, application/json":         HTML,
		"text/html;q=0.5, text/plain":         Text,
		"application/json;q=0, */*;q=0.1":     Text,
		"text/html;q=0.5 ,\ttext/plain;q=0.4": HTML,
		"application/xml":                     JUnit,
		"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8": HTML,
		"image/png":      "",
		"text/plain;q=0": "",
		";;;":            "",
	} {
		got, ok := ForAccept(header)
		assert.Equal(t, want, got, header)
		assert.Equal(t, want != "", ok, header)
	}
}

func TestJSONListsAreNeverNull(t *testing.T) {
	assert.JSONEq(t, `{"apiVersion": "", "allowed": true, "notChecked": [], "findings": [], "plans": []}`,
		draw(t, JSON, &validation.Verdict{Allowed: true}, Options{}))
	verdict := &validation.Verdict{Plans: []plan.Plan{{}}}
	assert.Contains(t, draw(t, JSON, verdict, Options{}), `"steps": []`)
	assert.Nil(t, verdict.Plans[0].Steps, "the caller's verdict is left alone")
}

func TestAFailedWriteIsAnError(t *testing.T) {
	reader, writer := io.Pipe()
	full := errors.New("disk full")
	require.NoError(t, reader.CloseWithError(full))
	assert.ErrorIs(t, Write(writer, Text, deniedVerdict(), Options{}), full)
}
