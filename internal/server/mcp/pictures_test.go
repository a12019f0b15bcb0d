package mcp

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"testing"

	"pgregory.net/rapid"
)

func pictures(t testing.TB, width int) [][]byte {
	var p, j, g bytes.Buffer
	blank := image.NewGray(image.Rect(0, 0, width, 1))
	if err := errors.Join(png.Encode(&p, blank), jpeg.Encode(&j, blank, nil), gif.Encode(&g, blank, nil)); err != nil {
		t.Fatal(err)
	}
	return [][]byte{p.Bytes(), j.Bytes(), g.Bytes()}
}

func TestOnlyWholePicturesOfAFairSizeAreShown(t *testing.T) {
	for _, whole := range append(pictures(t, 2), []byte("RIFF\x0c\x00\x00\x00WEBPVP8L\x00\x00\x00\x00")) {
		for n := range len(whole) + 1 {
			if got := viewable(whole[:n]); got != (n == len(whole)) {
				t.Errorf("%d of %d bytes of %s: viewable is %v", n, len(whole), pictureType(whole), got)
			}
		}
	}
	for _, wide := range pictures(t, mostSide+1) {
		if viewable(wide) {
			t.Errorf("a wide %s is shown", pictureType(wide))
		}
	}
}

func TestAPictureIsShownByItsWidth(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		width := rapid.IntRange(1, 2*mostSide).Draw(r, "width")
		for _, picture := range pictures(t, width) {
			if got := viewable(picture); got != (width <= mostSide) {
				r.Fatalf("%s: viewable is %v", pictureType(picture), got)
			}
		}
	})
}

func FuzzViewable(f *testing.F) {
	for _, picture := range pictures(f, 2) {
		f.Add(picture)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if viewable(data) && pictureType(data) == "" {
			t.Fatalf("%q has no type", data)
		}
	})
}
