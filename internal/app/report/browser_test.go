package report

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// measured is what testdata/measure.html finds in one report.
type measured struct {
	Dark, SideBySide, Overflows                     bool
	Heading                                         string
	Plans, Charts, ChartsAfterClick, Gates, Foreign int
	NewBars                                         []float64
	Contrast                                        float64
}

func TestHTMLInABrowser(t *testing.T) {
	browser := findBrowser(t)
	harness, err := os.ReadFile("testdata/measure.html")
	require.NoError(t, err)
	pages := map[string]string{
		"/":        string(harness),
		"/one":     draw(t, HTML, deniedVerdict(), Options{}),
		"/many":    draw(t, HTML, fleetVerdict(200, 40), Options{}),
		"/awkward": draw(t, HTML, withText(deniedVerdict(), strings.Join(awkwardTexts(), "")), Options{}),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", HTML.ContentType())
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
	defer server.Close()

	for scheme, setting := range map[string]string{"dark": "0", "light": "1"} {
		t.Run(scheme, func(t *testing.T) {
			reports := measure(t, browser, server.URL, "--blink-settings=preferredColorScheme="+setting)
			require.Len(t, reports, 4)
			for name, report := range reports {
				assert.Equal(t, scheme == "dark", report.Dark, name)
				assert.GreaterOrEqual(t, report.Contrast, 4.5, name)
				assert.False(t, report.Overflows, "%s scrolls sideways", name)
				assert.Zero(t, report.Foreign, "%s is not self-contained", name)
			}

			one := reports["one"]
			assert.Equal(t, "✗ Denied", one.Heading)
			assert.Equal(t, 2, one.Charts)
			assert.True(t, one.SideBySide)
			assert.False(t, reports["phone"].SideBySide)
			assert.Equal(t, 2*8, one.Gates)
			require.Len(t, one.NewBars, 6)
			for step, pods := range []float64{1, 1, 5, 5, 5, 10} {
				assert.InDelta(t, pods, 10*one.NewBars[step]/one.NewBars[5], 0.1, "step %d", step)
			}

			many := reports["many"]
			assert.Equal(t, 200, many.Plans)
			assert.Equal(t, 1, many.Charts)
			assert.Equal(t, 2, many.ChartsAfterClick)
		})
	}
}

func findBrowser(t *testing.T) string {
	if path := os.Getenv("PREROLL_TEST_CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const advice = "no Chromium: put it on PATH, or name it in PREROLL_TEST_CHROMIUM"
	if os.Getenv("CI") != "" {
		t.Fatal(advice)
	}
	t.Skip(advice)
	return ""
}

func measure(t *testing.T, browser, url string, flags ...string) map[string]measured {
	// Not t.TempDir, which fails the test if a helper process is still writing.
	profile, err := os.MkdirTemp("", "preroll-browser")
	require.NoError(t, err)
	defer os.RemoveAll(profile)

	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-dev-shm-usage",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		// Chromium does not start as root with its sandbox.
		flags = append(flags, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, browser, append(flags, "--dump-dom", url)...)
	var log bytes.Buffer
	command.Stderr, command.WaitDelay = &log, time.Minute
	page, err := command.Output()
	require.NoError(t, err, log.String())

	result := regexp.MustCompile(`<pre id="result">(.+)</pre>`).FindSubmatch(page)
	require.NotNil(t, result, "the page measured nothing:\n%s", log.String())
	var reports map[string]measured
	require.NoError(t, json.Unmarshal(result[1], &reports))
	return reports
}
