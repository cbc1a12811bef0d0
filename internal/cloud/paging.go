package cloud

// MaxPages ends a listing that would never end by itself.
const MaxPages = 1000

// ErrEndlessPaging refuses a listing that repeats itself or passes MaxPages.
var ErrEndlessPaging = &Error{Kind: Unavailable, Message: "the listing does not end: its pages repeat or number over 1000", final: true}

// AllPages reads a listing in which each page points to the next. The first
// page's cursor is empty, and so is the one that the last page gives.
func AllPages[T any](read func(cursor string) (items []T, next string, err error)) ([]T, error) {
	var all []T
	followed := map[string]bool{}
	for cursor := ""; !followed[cursor] && len(followed) < MaxPages; {
		items, next, err := read(cursor)
		if err != nil {
			return nil, err
		}
		if all = append(all, items...); next == "" {
			return all, nil
		}
		followed[cursor], cursor = true, next
	}
	return nil, ErrEndlessPaging
}
