package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// addIDFileFlag reads the files once, before the command runs. From then on the selection has their ids, so a
// saved plan or a resume needs no file.
func (sh *shell) addIDFileFlag(cmd *cobra.Command, s *replay.Selection, source *app.Source) {
	flags(cmd).Var(names(&s.IDFiles), "id-file", "only the messages whose ids or message_ids are in `FILE`, one a line; - is standard input")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, path := range s.IDFiles {
			if path == standardInput && source.File == standardInput {
				return app.Usage(errors.New("standard input can have the archive or the ids, not both: put one in a file"))
			}
			ids, err := sh.readIDs(cmd.Context(), path)
			if err != nil {
				return app.Usage(fmt.Errorf("--id-file %s: %w", path, err))
			}
			s.IDs = append(s.IDs, ids...)
			s.Listed += len(ids)
		}
		slices.Sort(s.IDs[len(s.IDs)-s.Listed:])
		return nil
	}
}

func (sh *shell) readIDs(ctx context.Context, path string) (_ []string, err error) {
	var content []byte
	if path == standardInput {
		content, err = text.Read(sh.stdin(ctx), "standard input")
	} else {
		content, err = text.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	return parseIDs(string(content))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parseIDs reads one id a line or, below a header that has a column of ids, that column. Without a header a line is
// not split, since a message_id may have commas.
func parseIDs(content string) (ids []string, _ error) {
	const lastHeaderLine = 5
	var table idColumn
	number, hasHeader := 0, false
	for line := range strings.Lines(lineEnds.Replace(content)) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the ids as plain text or CSV, in UTF-8", number)
		}
		if !hasHeader && number <= lastHeaderLine {
			if table, hasHeader = headerOf(line); hasHeader {
				ids = nil // What stood above it was a title.
				continue
			}
		}
		if id := table.of(line); id != "" && !strings.HasPrefix(id, "# ") && !strings.HasPrefix(id, "sep=") {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("it has no ids: write one on each line") // An empty list must not select everything.
	}
	return ids, nil
}

// idColumn says where a line has its id. The zero value is for lines that have nothing else.
type idColumn struct {
	separator rune
	// index is that of the column message_id, or else of id. With both, ownIndex is that of id.
	index, ownIndex int
}

const separators = ",;\t"

var messageIDTitle = regexp.MustCompile(`^message[ _-]?id$`)

func headerOf(line string) (_ idColumn, isHeader bool) {
	for _, separator := range separators {
		titles := cellsOf(strings.ToLower(line), separator)
		own := slices.IndexFunc(titles, func(title string) bool { return trimmed(title) == "id" })
		given := slices.IndexFunc(titles, func(title string) bool { return messageIDTitle.MatchString(trimmed(title)) })
		switch either := max(own, given); {
		case either < 0:
		case len(titles) == 1:
			return idColumn{}, true
		case own < 0 || given < 0:
			return idColumn{separator, either, either}, true
		default:
			return idColumn{separator, given, own}, true
		}
	}
	return idColumn{}, false
}

// ownID is the form of the ids that peek shows. A column id with anything else, such as a database's row numbers, could
// select the wrong messages.
var ownID = regexp.MustCompile(`^[0-9a-f]{16}$`)

func (c idColumn) of(line string) string {
	if c.separator == 0 {
		// A spreadsheet adds separators for its empty columns, and may quote a cell.
		if line = trimmed(strings.Trim(trimmed(line), separators)); !strings.HasPrefix(line, `"`) {
			return line
		}
		c.separator = ','
	}
	cells := cellsOf(line, c.separator)
	if c.ownIndex < len(cells) && ownID.MatchString(trimmed(cells[c.ownIndex])) {
		return trimmed(cells[c.ownIndex]) // It tells apart the copies that have one message_id.
	}
	if c.index >= len(cells) {
		return ""
	}
	id := trimmed(cells[c.index])
	if bare, ok := strings.CutPrefix(id, "'"); ok && asText(bare) == id {
		return bare // It is as -o csv has written it.
	}
	return id
}

func cellsOf(line string, separator rune) []string {
	if !strings.Contains(line, `"`) {
		return strings.Split(line, string(separator))
	}
	r := csv.NewReader(strings.NewReader(strings.TrimRight(line, " \n")))
	r.Comma, r.LazyQuotes, r.TrimLeadingSpace = separator, true, separator != '\t'
	cells, _ := r.Read() // With lazy quotes, any line can be read.
	return cells
}

// trimmed also takes off the invisible characters that come along when text is copied.
func trimmed(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
