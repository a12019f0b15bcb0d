package canary

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// These are the sender's side. They share no code with the finder.

type encoder struct {
	name     string
	encode   func([]byte) []byte
	textOnly bool // takes text only
	binary   bool // gives bytes, not text
}

var encoders = []encoder{
	{name: "base64", encode: b64},
	{name: "base64url", encode: func(b []byte) []byte { return base64.RawURLEncoding.AppendEncode(nil, b) }},
	{name: "wrapped base64", encode: func(b []byte) []byte { return split(b64(b), 76, "\r\n") }},
	{name: "base32", encode: b32},
	{name: "hex", encode: toHex},
	{name: "colon hex", encode: each("%02X:")},
	{name: "percent", encode: percent},
	{name: `\u`, encode: each(`\u%04x`)},
	{name: "buffer", encode: each("%d,")},
	{name: "UTF-16", encode: each("%c\x00"), textOnly: true, binary: true},
	{name: "reverse", encode: backwards, textOnly: true},
	{name: "rot13", encode: rot13, textOnly: true},
	{name: "gzip", encode: gz, binary: true},
	{name: "zlib", encode: zl, binary: true},
	{name: "deflate", encode: deflate, binary: true},
	{name: "brotli", encode: br, binary: true},
	{name: "zstd", encode: zs, binary: true},
	{name: "zip", encode: zipped, binary: true},
}

func b64(b []byte) []byte     { return base64.StdEncoding.AppendEncode(nil, b) }
func b32(b []byte) []byte     { return base32.StdEncoding.AppendEncode(nil, b) }
func toHex(b []byte) []byte   { return hex.AppendEncode(nil, b) }
func percent(b []byte) []byte { return []byte(url.PathEscape(string(b))) }

func each(format string) func([]byte) []byte {
	return func(b []byte) (out []byte) {
		for _, c := range b {
			out = fmt.Appendf(out, format, c)
		}
		return out
	}
}

func split(b []byte, size int, separator string) []byte {
	return bytes.Join(slices.Collect(slices.Chunk(b, size)), []byte(separator))
}

func backwards(b []byte) []byte {
	b = bytes.Clone(b)
	slices.Reverse(b)
	return b
}

func rot13(b []byte) []byte {
	return bytes.Map(func(r rune) rune {
		switch lower := r | 0x20; {
		case lower >= 'a' && lower <= 'm':
			return r + 13
		case lower >= 'n' && lower <= 'z':
			return r - 13
		}
		return r
	}, b)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func through[W io.WriteCloser](b []byte, open func(io.Writer) W) []byte {
	var out bytes.Buffer
	w := open(&out)
	must(w.Write(b))
	must(0, w.Close())
	return out.Bytes()
}

func gz(b []byte) []byte { return through(b, gzip.NewWriter) }
func zl(b []byte) []byte { return through(b, zlib.NewWriter) }

func deflate(b []byte) []byte {
	return through(b, func(w io.Writer) *flate.Writer { return must(flate.NewWriter(w, flate.BestCompression)) })
}

func br(b []byte) []byte {
	return through(b, func(w io.Writer) *brotli.Writer { return brotli.NewWriterLevel(w, 4) })
}

func zs(b []byte) []byte {
	return through(b, func(w io.Writer) *zstd.Encoder {
		return must(zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17), zstd.WithLowerEncoderMem(true)))
	})
}

func zipped(b []byte) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	must(must(w.Create("readme.txt")).Write([]byte(strings.Repeat("nothing here ", 9))))
	must(must(w.Create("data")).Write(b))
	must(0, w.Close())
	return out.Bytes()
}

func tarred(b []byte) []byte {
	return through(b, func(out io.Writer) *tar.Writer {
		w := tar.NewWriter(out)
		must(0, w.WriteHeader(&tar.Header{Name: "noise", Size: 3000}))
		must(w.Write(noise(1, 3000)))
		must(0, w.WriteHeader(&tar.Header{Name: "data", Size: int64(len(b))}))
		return w
	})
}

func form(b []byte) []byte {
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	must(0, w.SetBoundary("----FormBoundary7MA4YWxkTrZu0gW"))
	must(must(w.CreateFormFile("photo", "a.bin")).Write(noise(2, 3000)))
	must(must(w.CreateFormFile("file", "b.bin")).Write(b))
	must(0, w.Close())
	return out.Bytes()
}

func cat(parts ...any) (out []byte) {
	for _, part := range parts {
		out = fmt.Appendf(out, "%s", part)
	}
	return out
}
