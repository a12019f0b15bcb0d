package synth

import (
	"fmt"
	"strings"
)

// Seed is a file that arguments may point at.
type Seed struct {
	Path    string // relative to World.Dir, with forward slashes
	Content []byte
}

const (
	// seedPhrase is in each text file exactly once, as editing tools demand.
	seedPhrase = "quick brown fox"

	seedText     = "notes.txt"
	seedMarkdown = "guide.md"
	seedJSON     = "data.json"
	seedCSV      = "table.csv"
	seedPNG      = "image.png"
	seedPDF      = "report.pdf"
	seedFolder   = "docs"

	spareFile      = "spare.txt"
	otherSpareFile = "spare-2.txt"
	spareFolder    = "spare"
)

// seedKinds lists the words that ask for each type of file.
var seedKinds = [...]struct {
	path  string
	words vocabulary
}{
	{seedText, "txt text"},
	{seedMarkdown, "md markdown"},
	{seedJSON, "json"},
	{seedCSV, "csv spreadsheet dataset"},
	{seedPNG, "png image img picture photo screenshot media jpg jpeg"},
	{seedPDF, "pdf"},
}

// Seeds returns the files that World.Dir must hold before each call.
func Seeds() []Seed {
	text := "This is a sample file.\nThe " + seedPhrase + " jumps over the lazy dog.\nIt has three lines.\n"
	return []Seed{
		{seedText, []byte(text)},
		{seedMarkdown, []byte("# Guide\n\n" + text)},
		{seedJSON, []byte(`{"name": "sample", "text": "` + seedPhrase + `", "items": [1, 2, 3]}` + "\n")},
		{seedCSV, []byte("id,name,value\n1,sample,10\n2," + seedPhrase + ",20\n")},
		{seedPNG, []byte(onePixel)},
		{seedPDF, onePage()},
		{seedFolder + "/overview.md", []byte("# Overview\n\n" + text)},
		{spareFile, []byte(text)},
		{otherSpareFile, []byte(text)},
		{spareFolder + "/spare.txt", []byte(text)},
	}
}

// onePixel is a PNG of one grey pixel.
const onePixel = "\x89PNG\x0d\x0a\x1a\x0a" +
	"\x00\x00\x00\x0dIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x00\x00\x00\x00\x3a\x7e\x9bU" +
	"\x00\x00\x00\x0aIDAT\x78\x9c\x63\x68\x00\x00\x00\x82\x00\x81\x77\xcd\x72\xb6" +
	"\x00\x00\x00\x00IEND\xaeB\x60\x82"

func onePage() []byte {
	stream := "BT /F1 12 Tf 20 50 Td (This is a sample page.) Tj ET"
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(stream), stream),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
	}
	pdf := []byte("%PDF-1.4\n")
	var offsets strings.Builder
	for i, object := range objects {
		fmt.Fprintf(&offsets, "%010d 00000 n \n", len(pdf))
		pdf = fmt.Appendf(pdf, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(pdf, "xref\n0 %[1]d\n0000000000 65535 f \n%[2]strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n",
		len(objects)+1, offsets.String(), len(pdf))
}
