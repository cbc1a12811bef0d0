package kubesim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

type object interface {
	comparable
	metav1.Object
	runtime.Object
}

type key struct{ namespace, name string }

func keyOf(o metav1.Object) key { return key{o.GetNamespace(), o.GetName()} }

func (k key) String() string { return k.namespace + "/" + k.name }

// collection holds the objects of one kind. A stored object is never changed,
// only replaced, so it can be encoded and sent without the lock.
type collection[T object] struct {
	kind       schema.GroupVersionKind
	resource   schema.GroupResource
	namespaced bool
	fields     map[string]func(T) string // those that a selector may name

	items   map[key]T
	indexed string // the field, if any, that index is by
	index   map[string]map[key]T

	sorted []T // the items by name; nil when they have changed

	version int
	history []change[T]   // the latest, ending at version
	changed chan struct{} // closed by the next change; nil while nobody waits

	listings    map[int]listing[T] // paged lists in progress
	lastListing int
}

// change is one write. Before is nil for a creation, and after for a deletion.
type change[T object] struct{ before, after T }

// historyLength is how far a watch may fall behind before it must list again.
const historyLength = 10_000

func newCollection[T object](kind schema.GroupVersionKind, namespaced bool) *collection[T] {
	return &collection[T]{
		kind: kind, resource: schema.GroupResource{Group: kind.Group, Resource: strings.ToLower(kind.Kind) + "s"}, namespaced: namespaced,
		fields: map[string]func(T) string{"metadata.name": T.GetName, "metadata.namespace": T.GetNamespace},
		items:  map[key]T{}, listings: map[int]listing[T]{}, version: 1,
	}
}

func (s *collection[T]) indexBy(field string, value func(T) string) {
	s.fields[field], s.indexed, s.index = value, field, map[string]map[key]T{}
}

func (s *collection[T]) get(k key) (T, error) {
	item, ok := s.items[k]
	if !ok {
		return item, apierrors.NewNotFound(s.resource, k.name)
	}
	return item, nil
}

// where returns, in order, the objects whose indexed field has that value.
func (s *collection[T]) where(value string) []T {
	return slices.SortedFunc(maps.Values(s.index[value]), byName)
}

// all returns every object, in order. The slice is shared, and must not be changed.
func (s *collection[T]) all() []T {
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.items), byName)
	}
	return s.sorted
}

func byName[T object](a, b T) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// put stores an object that nothing else refers to yet.
func (s *collection[T]) put(item T) {
	k := keyOf(item)
	if item.GetUID() == "" {
		item.SetUID(types.UID(uuid.NewString()))
	}
	if item.GetCreationTimestamp().Time.IsZero() {
		item.SetCreationTimestamp(metav1.Now())
	}
	item.GetObjectKind().SetGroupVersionKind(s.kind)
	item.SetResourceVersion(strconv.Itoa(s.version + 1))
	s.log(change[T]{s.take(k), item})
	s.items[k] = item
	if s.indexed != "" {
		value := s.fields[s.indexed](item)
		if s.index[value] == nil {
			s.index[value] = map[key]T{}
		}
		s.index[value][k] = item
	}
}

func (s *collection[T]) remove(k key) { s.log(change[T]{before: s.take(k)}) }

func (s *collection[T]) take(k key) T {
	item, ok := s.items[k]
	delete(s.items, k)
	if ok && s.indexed != "" {
		delete(s.index[s.fields[s.indexed](item)], k)
	}
	return item
}

func (s *collection[T]) log(c change[T]) {
	if len(s.history) == 2*historyLength {
		s.history = slices.Clone(s.history[historyLength:])
	}
	s.version++
	s.sorted = nil
	s.history = append(s.history, c)
	s.wake()
}

func (s *collection[T]) wake() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// since returns the changes after a version, and a channel that the next one closes.
func (s *collection[T]) since(version int) ([]change[T], <-chan struct{}, error) {
	behind := s.version - version
	if behind < 0 || behind > len(s.history) {
		return nil, nil, apierrors.NewResourceExpired("too old resource version: " + strconv.Itoa(version))
	}
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.history[len(s.history)-behind:], s.changed, nil
}

// compact forgets the past, so that every watch and paged list must start again.
func (s *collection[T]) compact() {
	s.version++
	s.history = nil
	clear(s.listings)
	s.wake()
}

// require answers 409 unless the stored object is the one that a client means.
func (s *collection[T]) require(stored T, want *metav1.Preconditions) error {
	switch {
	case want == nil:
	case want.UID != nil && *want.UID != stored.GetUID():
		return apierrors.NewConflict(s.resource, stored.GetName(),
			fmt.Errorf("the UID in the precondition (%s) does not match the UID in record (%s)", *want.UID, stored.GetUID()))
	case want.ResourceVersion != nil && *want.ResourceVersion != stored.GetResourceVersion():
		return apierrors.NewConflict(s.resource, stored.GetName(),
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	return nil
}
