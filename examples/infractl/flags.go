package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/awsinfra/awsinfra/examples/infractl/internal/input"
	"github.com/awsinfra/awsinfra/scope"
)

const usage = `Usage: infractl COMMAND -f FILE [flags]

Commands:
  plan      Show what apply, destroy or release would change
  apply     Make AWS match the file
  destroy   Delete all that the file's owner has
  import    Print a definition that adopts a VPC, or a running Cluster API cluster
  release   Remove the owner's tags from all that it has, and change nothing else
  owners    List the owners in the region, and what each has; needs no file
  outputs   Print IDs, addresses and DNS names, or a kubeconfig
  convert   Print the input as an owner and a spec; needs no AWS
  policy    Print the least IAM policy for the file; needs no AWS

FILE is YAML or JSON: an owner and a spec, or Cluster API manifests.
Add --simulate to try a command with no AWS account.
Run "infractl COMMAND -h" for a command's flags, or "infractl help TOPIC":

  input          Encodings, variables and the limits of a file
  manifests      What is read of Cluster API's manifests, and where machines go
  eks-manifests  The same for an AWSManagedControlPlane
  running        Approval, the state file's lock, JSON output and exit codes
  simulate       What the account of --simulate has
`

var commands = []string{"plan", "apply", "destroy", "import", "release", "owners", "outputs", "convert", "policy"}

// topics has a file for each "infractl help TOPIC".
//
//go:embed help/*.txt
var topics embed.FS

const (
	formatText = "text"
	formatJSON = "json"
	formatDot  = "dot"
	// formatKubeconfig is the outputs of an EKS cluster as a file for kubectl.
	formatKubeconfig = "kubeconfig"
)

// options are the command line.
type options struct {
	command string
	// topic is what "infractl help TOPIC" asks about.
	topic  string
	files  []string
	format string
	state  string

	strict, simulate, yes, once, prune     bool
	destroy, detailedExitCode, waitHealthy bool
	release, allowImport                   bool
	emptyZones, forRoles                   bool
	window, poll, timeout                  time.Duration

	kubernetesCluster                        string
	kubernetesInSubnets, kubernetesInstances bool
	roles                                    []string
	split                                    bool

	vpc   string
	owner scope.Owner
	tags  map[string]string
}

// flagSet returns the flags of the options' command. Every command takes those
// that cannot mislead where they have no effect, so a script can share them.
func (o *options) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet(o.command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	if !o.is("owners") {
		flags.Func("f", "the input `FILE`; repeatable; - is standard input", appendTo(&o.files))
	}
	flags.StringVar(&o.format, "o", formatText, "the output `FORMAT`: "+strings.Join(o.formats(), ", "))
	flags.BoolVar(&o.strict, "strict", false, "refuse a manifest with an AWS field or kind that is not acted on")
	flags.BoolVar(&o.prune, "prune", false, "delete what the file no longer lists")
	if o.is("plan", "apply", "destroy", "release", "outputs") {
		flags.BoolVar(&o.simulate, "simulate", false, "use an AWS in memory, which lasts for this run")
	}
	if !o.is("convert", "policy") {
		flags.StringVar(&o.state, "state", "", "keep the status in `FILE`; losing it is harmless")
		flags.DurationVar(&o.window, "window", 5*time.Minute, "how long AWS's reads may lag its writes")
		flags.DurationVar(&o.poll, "poll", 15*time.Second, "the longest pause between passes")
		flags.DurationVar(&o.timeout, "timeout", time.Hour, "when to give up, not counting time at the prompt; 0 is never")
		flags.BoolVar(&o.yes, "yes", false, "do not ask before apply, destroy or release; nothing then limits what is destroyed")
	}
	if o.is("apply", "destroy", "release") {
		flags.BoolVar(&o.once, "once", false, "make one pass, and do not wait")
	}
	if o.is("apply") {
		flags.BoolVar(&o.waitHealthy, "wait-healthy", false, "also wait until every load balancer's targets are healthy; not with --once")
	}
	if o.is("plan", "apply", "destroy", "release") {
		flags.BoolVar(&o.detailedExitCode, "detailed-exitcode", false, "exit with 2 if something is left to do")
	}
	if o.is("plan") {
		flags.BoolVar(&o.destroy, "destroy", false, "show what destroy would do")
		flags.BoolVar(&o.release, "release", false, "show what release would do")
	}
	if o.is("plan", "destroy", "release", "policy") {
		flags.StringVar(&o.kubernetesCluster, "kubernetes-cluster", "", "on destroy, also delete what the Kubernetes cluster `NAME` left in the VPC")
	}
	if o.is("plan", "destroy", "policy") {
		flags.BoolVar(&o.kubernetesInSubnets, "kubernetes-in-subnets", false, "with --kubernetes-cluster, also clear the owner's subnets in the user's VPC")
		flags.BoolVar(&o.kubernetesInstances, "kubernetes-instances", false, "with --kubernetes-cluster, also terminate that cluster's instances")
		flags.BoolVar(&o.emptyZones, "empty-zones", false, "on destroy, also delete others' records in the owner's zones")
	}
	if o.is("policy") {
		flags.Func("role", "the `ARN` of a role that may be passed to machines; repeatable; with none, any role", appendTo(&o.roles))
		flags.BoolVar(&o.split, "split", false, "print a list of policies that each fit a managed policy")
		flags.BoolVar(&o.forRoles, "for-roles", false, "print the separate policy that making the file's roles needs")
		flags.BoolVar(&o.allowImport, "import", false, "also allow import and owners")
		flags.BoolVar(&o.release, "release", false, "also allow release")
	}
	if o.is("import") {
		flags.StringVar(&o.vpc, "vpc", "", "the `ID` of the VPC to describe, in place of -f")
		flags.Func("owner", "with --vpc, the `NAMESPACE/NAME` that is to adopt it", o.setOwner)
		flags.Func("tag", "with --vpc, adopt only what has the tag `KEY=VALUE`; repeatable", o.addTag)
	}
	return flags
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func (o *options) setOwner(text string) error {
	fields := strings.Split(text, "/")
	if len(fields) == 1 {
		fields = []string{"default", text}
	}
	if len(fields) > 3 || slices.ContainsFunc(fields, func(field string) bool { return field == "" || !input.IsTidy(field) }) {
		return errors.New("must be NAMESPACE/NAME, with no spaces around either")
	}
	o.owner = scope.Owner{Namespace: fields[0], Name: fields[1], ID: strings.Join(fields[2:], "")}
	return o.owner.Validate()
}

func (o *options) addTag(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if _, repeated := o.tags[key]; !ok || key == "" || repeated {
		return errors.New("must be KEY=VALUE, with each key given once")
	}
	if o.tags == nil {
		o.tags = map[string]string{}
	}
	o.tags[key] = value
	return nil
}

func (o *options) is(names ...string) bool { return slices.Contains(names, o.command) }

func (o *options) deleting() bool { return o.destroy || o.is("destroy") }

func (o *options) releasing() bool { return o.is("release") || o.is("plan") && o.release }

// needsOnlyOwner reports whether the command goes by tags, and not by a spec.
func (o *options) needsOnlyOwner() bool { return o.deleting() || o.releasing() }

func (o *options) formats() []string {
	if o.is("plan") {
		return []string{formatText, formatJSON, formatDot}
	}
	if o.is("outputs") {
		return []string{formatText, formatJSON, formatKubeconfig}
	}
	return []string{formatText, formatJSON}
}

// parseArgs returns flag.ErrHelp, beside the options so far, if help was asked for.
func parseArgs(args []string) (options, error) {
	if len(args) == 0 {
		return options{}, errors.New(`no command; run "infractl help"`)
	}
	o := options{command: args[0]}
	switch {
	case o.is("help", "-h", "-help", "--help"):
		return parseHelp(args[1:])
	case !o.is(commands...):
		return o, fmt.Errorf(`%q is not a command; run "infractl help"`, o.command)
	}
	flags := o.flagSet()
	if err := flags.Parse(args[1:]); err != nil {
		return o, fmt.Errorf(`%w; run "infractl %s -h"`, err, o.command)
	}
	switch stdin := slices.Index(o.files, "-"); {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; give each file with its own -f", flags.Arg(0))
	case len(o.files) > 0 && (o.vpc != "" || o.owner.Name != "" || o.tags != nil):
		return o, errors.New("-f cannot go with --vpc, --owner or --tag, as the manifests tell all three")
	case o.is("import") && len(o.files) == 0 && (o.vpc == "" || o.owner.Name == ""):
		return o, errors.New("import needs --vpc ID and --owner NAMESPACE/NAME, or -f MANIFESTS")
	case len(o.files) == 0 && !o.is("import", "owners"):
		return o, errors.New("-f FILE is required")
	case slices.Contains(o.files[stdin+1:], "-"):
		return o, errors.New("standard input can be read only once")
	case !slices.Contains(o.formats(), o.format):
		return o, fmt.Errorf("-o: %s prints %s, not %q", o.command, strings.Join(o.formats(), " or "), o.format)
	case o.timeout < 0:
		return o, errors.New("--timeout cannot be negative")
	case flags.Lookup("poll") != nil && (o.window <= 0 || o.poll <= 0):
		return o, errors.New("--window and --poll must be above zero")
	case o.once && o.waitHealthy:
		return o, errors.New("--once does not wait, so it cannot go with --wait-healthy")
	case o.destroy && o.release:
		return o, errors.New("--destroy cannot go with --release")
	case o.is("plan") && o.kubernetesCluster != "" && !o.destroy:
		return o, errors.New("--kubernetes-cluster needs --destroy")
	case o.kubernetesCluster == "" && (o.kubernetesInSubnets || o.kubernetesInstances):
		return o, errors.New("--kubernetes-in-subnets and --kubernetes-instances need --kubernetes-cluster")
	case o.is("plan") && o.emptyZones && !o.destroy:
		return o, errors.New("--empty-zones needs --destroy")
	}
	return o, nil
}

// parseHelp reads what follows "help": nothing, a command or a topic.
func parseHelp(args []string) (options, error) {
	switch {
	case len(args) == 0:
		return options{}, flag.ErrHelp
	case slices.Contains(commands, args[0]):
		return options{command: args[0]}, flag.ErrHelp
	case topicText(args[0]) != "":
		return options{topic: args[0]}, flag.ErrHelp
	}
	return options{}, fmt.Errorf(`%q is neither a command nor a topic; run "infractl help"`, args[0])
}

// topicText returns "" if there is no such topic.
func topicText(name string) string {
	text, _ := topics.ReadFile("help/" + name + ".txt")
	return string(text)
}

func (o *options) help() string {
	command := o.command
	if command == "" {
		return cmp.Or(topicText(o.topic), usage)
	}
	var b strings.Builder
	arguments := map[string]string{"import": "import --vpc ID --owner NAMESPACE/NAME | -f MANIFESTS", "owners": "owners"}[command]
	fmt.Fprintf(&b, "Usage: infractl %s [flags]\n\nFlags:\n", cmp.Or(arguments, command+" -f FILE"))
	(&options{command: command}).flagSet().VisitAll(func(f *flag.Flag) {
		name := "--" + f.Name
		if len(f.Name) == 1 {
			name = name[1:]
		}
		argument, text := flag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" {
			text += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(&b, "  %-26s %s\n", name+" "+strings.ToUpper(argument), text)
	})
	return b.String()
}
