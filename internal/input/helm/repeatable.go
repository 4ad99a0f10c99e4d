package helm

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	gotemplate "text/template"
	"time"
)

// renderTime is what a chart takes for the present.
func renderTime() time.Time { return time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC) }

// repeatable stands in for the functions that give another result at each call,
// so that a chart renders the same until it is changed. The results have the
// usual form and differ from each other, but are no secrets.
type repeatable struct {
	*budget
	draws map[string]int
}

// source depends only on the template, the call and how often that template has
// made the same call. So an edit elsewhere changes nothing here.
func (r repeatable) source(call ...any) *rand.ChaCha8 {
	key := fmt.Sprintln(r.file, call)
	r.draws[key]++
	return rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, key, r.draws[key])))
}

func (r repeatable) bytes(count int, call ...any) []byte {
	data := make([]byte, count)
	_, _ = r.source(call...).Read(data) // It cannot fail.
	return data
}

func (r repeatable) functions() gotemplate.FuncMap {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	functions := gotemplate.FuncMap{
		"randAlphaNum": r.text(letters, letters+digits),
		"randAlpha":    r.text(letters, letters),
		"randNumeric":  r.text(digits[1:], digits),
		"randAscii":    r.text(letters, letters+digits), // A quote in it would break the same chart every time.
		"randInt":      func(from, to int) int { return from + rand.New(r.source("int", from, to)).IntN(to-from) },
		"randBytes": func(count int) (string, error) {
			return after(r.reserve(count, 2), func() string { return base64.StdEncoding.EncodeToString(r.bytes(count, "bytes", count)) })
		},
		"uuidv4": func() string {
			id := r.bytes(16, "uuid")
			id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
			return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		},
		"shuffle": func(text string) string {
			chars := []rune(text)
			rand.New(r.source("shuffle", len(chars))).Shuffle(len(chars), func(i, j int) { chars[i], chars[j] = chars[j], chars[i] })
			return string(chars)
		},
		"keys": func(mappings ...map[string]any) ([]string, error) {
			keys := []string{}
			for _, mapping := range mappings {
				if err := r.spend(len(mapping), len(mapping)*itemBytes); err != nil {
					return nil, err
				}
				keys = append(keys, slices.Sorted(maps.Keys(mapping))...)
			}
			return keys, nil
		},
		"values": func(mapping map[string]any) ([]any, error) {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(mapping)) {
				values = append(values, mapping[key])
			}
			return values, r.spend(len(mapping), len(mapping)*itemBytes)
		},
	}
	maps.Copy(functions, r.passwords())
	maps.Copy(functions, r.certificates())
	maps.Copy(functions, clock())
	return functions
}

// text draws its first character from a smaller set. Without quotes YAML takes
// 1e5 or 012 for a number, which would then break a chart at every render.
func (r repeatable) text(first, rest string) func(int) (string, error) {
	return func(count int) (string, error) {
		return after(r.reserve(count, 1), func() string {
			text, choices := r.bytes(max(count, 0), rest, count), first
			for i, n := range text {
				text[i], choices = choices[int(n)%len(choices)], rest
			}
			return string(text)
		})
	}
}

func (r repeatable) passwords() gotemplate.FuncMap {
	bcrypt := func(password string) string {
		return "$2a$10$" + strings.ReplaceAll(base64.StdEncoding.EncodeToString(r.bytes(40, "bcrypt", password)), "+", ".")[:53]
	}
	return gotemplate.FuncMap{
		"bcrypt":   bcrypt,
		"htpasswd": func(user, password string) string { return user + ":" + bcrypt(password) },
		// It is repeatable already, but takes a tenth of a second by design.
		"derivePassword": func(counter uint32, kind, password, user, site string) (string, error) {
			return after(r.spend(maxSteps/50, 0), func() string {
				return original[func(uint32, string, string, string, string) string]("derivePassword")(counter, kind, password, user, site)
			})
		},
		// A chart may decrypt the result, so only the random first block is replaced.
		"encryptAES": func(password, text string) (string, error) {
			if text == "" {
				return "", nil
			}
			var key [32]byte
			copy(key[:], password)
			block, err := aes.NewCipher(key[:])
			if err != nil {
				return "", err
			}
			padding := aes.BlockSize - len(text)%aes.BlockSize
			data := slices.Concat(r.bytes(aes.BlockSize, "aes"), []byte(text), bytes.Repeat([]byte{byte(padding)}, padding))
			cipher.NewCBCEncrypter(block, data[:aes.BlockSize]).CryptBlocks(data[aes.BlockSize:], data[aes.BlockSize:])
			return base64.StdEncoding.EncodeToString(data), nil
		},
	}
}

// certificate has the fields of Sprig's.
type certificate struct{ Cert, Key string }

// certificates are PEM blocks of noise. A real key takes up to seconds to make.
func (r repeatable) certificates() gotemplate.FuncMap {
	block := func(kind string, call ...any) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: r.bytes(96, kind, call)}))
	}
	issue := func(key string, call ...any) certificate {
		if key == "" {
			key = block("RSA PRIVATE KEY", call)
		}
		return certificate{block("CERTIFICATE", call), key}
	}
	return gotemplate.FuncMap{
		"genPrivateKey":     func(kind string) string { return block("PRIVATE KEY", kind) },
		"genCA":             func(name string, days int) certificate { return issue("", name, days) },
		"genCAWithKey":      func(name string, days int, key string) certificate { return issue(key, name, days) },
		"genSelfSignedCert": func(name string, ips, hosts []any, days int) certificate { return issue("", name, ips, hosts, days) },
		"genSelfSignedCertWithKey": func(name string, ips, hosts []any, days int, key string) certificate {
			return issue(key, name, ips, hosts, days)
		},
		"genSignedCert": func(name string, ips, hosts []any, days int, ca certificate) certificate {
			return issue("", name, ips, hosts, days, ca.Cert)
		},
		"genSignedCertWithKey": func(name string, ips, hosts []any, days int, ca certificate, key string) certificate {
			return issue(key, name, ips, hosts, days, ca.Cert)
		},
		"buildCustomCert": func(encodedCert, encodedKey string) (certificate, error) {
			cert, certErr := base64.StdEncoding.DecodeString(encodedCert)
			key, keyErr := base64.StdEncoding.DecodeString(encodedKey)
			return certificate{string(cert), string(key)}, errors.Join(certErr, keyErr)
		},
	}
}

// clock stops the time, and takes UTC for the machine's time zone.
func clock() gotemplate.FuncMap {
	instant := func(value any) time.Time {
		switch value := value.(type) {
		case time.Time:
			return value
		case int:
			return time.Unix(int64(value), 0)
		case int32:
			return time.Unix(int64(value), 0)
		case int64:
			return time.Unix(value, 0)
		}
		return renderTime() // Sprig takes anything else for now.
	}
	inZone := func(layout string, value any, zone string) string {
		if zone == "Local" || zone == "localtime" {
			zone = "UTC"
		}
		return original[func(string, any, string) string]("dateInZone")(layout, instant(value), zone)
	}
	parse := func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) }
	return gotemplate.FuncMap{
		"now":            renderTime,
		"dateInZone":     inZone,
		"date_in_zone":   inZone,
		"date":           func(layout string, value any) string { return inZone(layout, value, "UTC") },
		"htmlDate":       func(value any) string { return inZone(time.DateOnly, value, "UTC") },
		"htmlDateInZone": func(value any, zone string) string { return inZone(time.DateOnly, value, zone) },
		"ago":            func(value any) string { return renderTime().Sub(instant(value)).Round(time.Second).String() },
		"mustToDate":     parse,
		"toDate": func(layout, text string) time.Time {
			date, _ := parse(layout, text) // As in Sprig, a fault gives the zero time.
			return date
		},
		"durationRound": func(value any) string {
			if since, ok := value.(time.Time); ok {
				value = int64(renderTime().Sub(since))
			}
			return original[func(any) string]("durationRound")(value)
		},
	}
}
