// Package clone copies specs deeply. It works by reflection so that a field
// added to a spec cannot be forgotten.
package clone

import "reflect"

// Of returns a copy of *v that shares no pointer, slice or map with it through
// exported fields, or nil if v is nil.
func Of[T any](v *T) *T {
	detach(reflect.ValueOf(&v).Elem())
	return v
}

// detach replaces all that the settable value v points at with copies.
func detach(v reflect.Value) {
	if !v.CanSet() || v.Kind() != reflect.Struct && v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case reflect.Slice:
		fresh := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(fresh, v)
		for i := range fresh.Len() {
			detach(fresh.Index(i))
		}
		v.Set(fresh)
	case reflect.Map:
		fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
		for entry := v.MapRange(); entry.Next(); {
			fresh.SetMapIndex(entry.Key(), copyOf(entry.Value()))
		}
		v.Set(fresh)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	fresh := reflect.New(v.Type()).Elem()
	fresh.Set(v)
	detach(fresh)
	return fresh
}
