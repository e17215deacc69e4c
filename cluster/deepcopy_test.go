package cluster_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

func TestAllThatACRDCanEmbedCopiesDeeply(t *testing.T) {
	needed := map[reflect.Type]bool{}
	for _, root := range []any{
		cluster.Spec{}, securitygroup.Spec{}, loadbalancer.Spec{}, instance.Spec{}, scope.Status{},
		cluster.Output{}, securitygroup.Output{}, loadbalancer.Output{}, instance.Output{},
	} {
		assert.True(t, sharesMemory(reflect.TypeOf(root), needed))
	}
	for typ := range needed {
		original, into := filled(typ, 1), reflect.New(typ)
		deepCopy, deepCopyInto := original.MethodByName("DeepCopy"), original.MethodByName("DeepCopyInto")
		if !assert.True(t, deepCopy.IsValid() && deepCopyInto.IsValid(), "%s lacks a method", typ) {
			continue
		}
		copied := deepCopy.Call(nil)[0]
		deepCopyInto.Call([]reflect.Value{into})
		fill(original.Elem(), 2)
		assert.Equal(t, filled(typ, 1).Interface(), copied.Interface())
		assert.Equal(t, filled(typ, 1).Interface(), into.Interface())
		assert.True(t, reflect.Zero(original.Type()).MethodByName("DeepCopy").Call(nil)[0].IsNil(), "a nil %s", typ)
	}
}

// sharesMemory reports whether assignment copies typ only in part, and notes each struct in it of which that is true.
func sharesMemory(typ reflect.Type, structs map[reflect.Type]bool) bool {
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		sharesMemory(typ.Elem(), structs)
		return true
	case reflect.Struct:
		for i := range typ.NumField() {
			if sharesMemory(typ.Field(i).Type, structs) {
				structs[typ] = true
			}
		}
	}
	return structs[typ]
}

func filled(typ reflect.Type, n int64) reflect.Value {
	v := reflect.New(typ)
	fill(v.Elem(), n)
	return v
}

// fill sets all that v reaches to a value made from n, in place, so that whatever shares memory with v changes too.
func fill(v reflect.Value, n int64) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), n)
		}
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		fill(v.Elem(), n)
	case reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		fill(v.Index(0), n)
	case reflect.Map:
		key, value := reflect.ValueOf("key"), reflect.New(v.Type().Elem()).Elem()
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		} else {
			value.Set(v.MapIndex(key))
		}
		fill(value, n)
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString(string(rune('a' + n)))
	case reflect.Int32, reflect.Int64:
		v.SetInt(n)
	case reflect.Bool:
		v.SetBool(n == 1)
	}
}
