// Package input reads the files that describe a cluster, in either of their
// forms: an owner and a spec, or Cluster API's manifests.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/capi"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/document"
	"github.com/awsinfra/awsinfra/scope"
)

var regionForm = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// Definition is the native form of input.
type Definition struct {
	Owner scope.Owner `json:"owner"`
	// Region is optional. The SDK's configuration gives it otherwise.
	Region string `json:"region,omitempty"`
	// AssumeRoles are assumed in turn, the first with the caller's credentials. The last gives the account.
	AssumeRoles []capi.Role  `json:"assumeRoles,omitempty"`
	Spec        cluster.Spec `json:"spec"`
}

// Input is a valid definition that knows where it was written.
type Input struct {
	Definition
	Warnings []string
	// Running is set for manifests of a cluster that Cluster API has built.
	Running *capi.Running
	// locate says where the spec's field at a path was written.
	locate func(path string) string
}

// File is one file of input.
type File struct {
	Name string
	Data []byte
}

// ReadFile reads no more of r than it takes to know that it is too large.
func ReadFile(name string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, document.MaxBytes+1))
	return File{Name: name, Data: data}, err
}

// Options tunes [Load].
type Options struct {
	// Env gives the variables of manifests.
	Env document.Env
	// Strict makes it an error for a manifest to ask for what is not acted on.
	Strict bool
	// OwnerOnly leaves the spec unread and empty, so that its faults do not matter.
	OwnerOnly bool
	// SpecOptional is OwnerOnly for a definition that has no spec.
	SpecOptional bool
	// Prune says that what the spec does not list will be deleted.
	Prune bool
	// Finder, if set, resolves the filters of manifests in the account and region of a definition that has no spec yet.
	Finder func(Definition) capi.Finder
	// NoSurvey keeps the Finder to what the manifests leave open.
	NoSurvey bool
}

// Load reads the files as one input. Its error joins every fault that it finds.
func Load(files []File, opts Options) (*Input, error) {
	var report document.Report
	var native, manifests []*document.Value
	for _, file := range files {
		roots, err := parse(file, opts.Env, &report)
		if err != nil {
			report.Add(err)
		}
		for _, root := range roots {
			if isManifest(root) {
				manifests = append(manifests, root)
			} else {
				native = append(native, root)
			}
		}
	}
	for _, root := range native {
		switch {
		case !root.Has("owner") && !root.Has("spec"):
			root.Errorf("is neither a manifest, with apiVersion and kind, nor a definition, with owner and spec")
		case len(manifests) > 0:
			root.Errorf("has no apiVersion and kind, and a definition cannot be given together with manifests")
		case root != native[0]:
			root.Errorf("is a second definition; give one cluster at a time")
		}
	}
	var in *Input
	switch {
	case report.Err() != nil:
	case len(native) > 0:
		opts.OwnerOnly = opts.OwnerOnly || opts.SpecOptional && !native[0].Has("spec")
		in = fromDefinition(native[0], opts)
	case len(manifests) > 0:
		in = fromManifests(manifests, opts, &report)
	default:
		return nil, fmt.Errorf("%s: is empty", names(files))
	}
	if err := report.Err(); err != nil {
		return nil, err
	}
	if !opts.OwnerOnly {
		if err := in.Spec.Validate(); err != nil {
			return nil, in.Explain(err)
		}
	}
	return in, nil
}

// parse fills in variables only in a file of manifests. A definition may hold shell scripts.
func parse(file File, env document.Env, report *document.Report) ([]*document.Value, error) {
	plain, plainErr := document.Parse(file.Name, file.Data, nil, report)
	if plainErr == nil && !slices.ContainsFunc(plain, isManifest) {
		return plain, nil
	}
	if !bytes.ContainsRune(file.Data, '$') {
		return plain, plainErr
	}
	filled, err := document.Parse(file.Name, file.Data, env, report)
	if err == nil && !slices.ContainsFunc(filled, isManifest) {
		return plain, plainErr
	}
	return filled, err
}

func isManifest(root *document.Value) bool {
	return root.IsList() || !root.Has("owner") && (root.Has("kind") || root.Has("apiVersion"))
}

func fromDefinition(root *document.Value, opts Options) *Input {
	in := &Input{locate: func(path string) string {
		found, rest := root.Find("spec." + path)
		if found == root {
			return root.Where() + ": " + rest
		}
		return found.Where() + rest
	}}
	if opts.OwnerOnly {
		// An unknown field may be a misspelt region, and a delete in the wrong region finds nothing.
		var head struct {
			Owner       scope.Owner     `json:"owner"`
			Region      string          `json:"region"`
			AssumeRoles []capi.Role     `json:"assumeRoles"`
			Spec        document.Ignore `json:"spec"`
		}
		document.Decode(root, &head)
		in.Owner, in.Region, in.AssumeRoles = head.Owner, head.Region, head.AssumeRoles
	} else {
		document.Decode(root, &in.Definition)
	}
	for _, e := range awserrors.Split(in.Owner.Validate()) {
		root.Get(strings.Split(e.Field, ".")...).Errorf("%w", e.Err)
	}
	for _, field := range root.Get("owner").Fields() {
		if text := field.Peek(); !IsTidy(text) {
			field.Errorf("%q has a control character, or a space at one end", text)
		}
	}
	checkRegion(root.Get("region"))
	if written := root.Get("assumeRoles").Items(); len(written) == len(in.AssumeRoles) {
		for i, role := range in.AssumeRoles {
			role.Check(written[i])
		}
	}
	return in
}

// IsTidy reports whether text has no control character and no space at either end. An
// owner that had one would look like another, and share nothing with it.
func IsTidy(text string) bool {
	return text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func fromManifests(manifests []*document.Value, opts Options, report *document.Report) *Input {
	found, err := capi.Find(manifests)
	if err != nil {
		if report.Err() == nil { // Otherwise that tells why.
			report.Add(err)
		}
		return nil
	}
	in := &Input{Definition: Definition{Owner: found.Owner, Region: checkRegion(found.Region), AssumeRoles: found.Roles}, Running: found.Running()}
	if opts.OwnerOnly {
		return in
	}
	settings := capi.Options{Prune: opts.Prune, NoSurvey: opts.NoSurvey}
	if opts.Finder != nil && report.Err() == nil {
		settings.Finder = opts.Finder(in.Definition)
	}
	converted := found.Convert(settings)
	in.Spec, in.Warnings = converted.Spec, slices.Concat(converted.Ignored, converted.Notes)
	in.locate = func(path string) string { return converted.Locate(path).Where() }
	if opts.Strict {
		for _, ignored := range converted.Ignored {
			report.Add(errors.New(ignored))
		}
	}
	return in
}

func checkRegion(v *document.Value) string {
	region := v.Text()
	if region != "" && !regionForm.MatchString(region) {
		v.Errorf("%q is not a region such as us-east-1", region)
	}
	return region
}

// Explain respells the fields in the library's errors as the user wrote them.
// Faults that then say the same, as those of a pool's machines do, are given once.
func (in *Input) Explain(err error) error {
	var report document.Report
	for _, e := range awserrors.Split(err) {
		if e.Field != "" && in.locate != nil {
			e.Field, e.Resource = in.locate(e.Field), ""
		}
		report.Add(e)
	}
	return report.Err()
}

func names(files []File) string {
	all := make([]string, len(files))
	for i, file := range files {
		all[i] = file.Name
	}
	return strings.Join(all, ", ")
}
