package pool

import (
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Items splits a list or a list of records.
func Items(list Value) []Value {
	items, _ := As[[]Value](list)
	return items
}

// At returns one field of a record.
func (v Value) At(path Path) Value { return Value(gjson.Get(string(v), string(path)).Raw) }

// WithAt returns the record with one field set or cleared. The result is not
// Canonical until its list has been made so.
func (v Value) WithAt(path Path, field Value) Value {
	record := string(v)
	if v == Unset {
		record = "{}"
	}
	// Declared paths are plain, and sjson fails only on paths that are not.
	if field == Unset {
		record, _ = sjson.Delete(record, string(path))
	} else {
		record, _ = sjson.SetRaw(record, string(path), string(field))
	}
	return Value(record)
}
