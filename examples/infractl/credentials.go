package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/capi"
)

func loadConfig(ctx context.Context, region string) (aws.Config, error) {
	return config.LoadDefaultConfig(ctx, config.WithRegion(region))
}

func (a *app) awsConfig(ctx context.Context, region string) (aws.Config, error) {
	cfg, err := a.loadConfig(ctx, region)
	switch {
	case err != nil:
		return cfg, fmt.Errorf("the AWS configuration could not be loaded: %w", err)
	case cfg.Region == "":
		return cfg, errors.New("no region: set one in the file, in AWS_REGION or in the AWS profile")
	}
	return cfg, nil
}

// credentialed is awsConfig as the last of some roles. It checks each one's credentials, so that the error names the cause.
func (a *app) credentialed(ctx context.Context, region string, roles []capi.Role) (aws.Config, error) {
	cfg, err := a.awsConfig(ctx, region)
	switch {
	case err != nil:
		return cfg, err
	case cfg.Credentials == nil:
		err = errors.New("none are configured")
	default:
		_, err = cfg.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return cfg, awserrors.Denied.Errorf("no AWS credentials (--simulate needs none): %w", err)
	}
	ctx, cancel := a.limit(ctx)
	defer cancel()
	for _, role := range roles {
		cfg.Credentials = assume(cfg, role)
		if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
			return aws.Config{}, awserrors.Denied.Errorf("the role %s could not be assumed: %w", role.RoleARN, err)
		}
	}
	return cfg, nil
}

// assume returns the role's credentials, which are renewed a minute before they expire.
func assume(source aws.Config, role capi.Role) aws.CredentialsProvider {
	provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(source), role.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = cmp.Or(role.SessionName, "infractl"), time.Duration(role.DurationSeconds)*time.Second
		if role.ExternalID != "" {
			o.ExternalID = &role.ExternalID
		}
		if role.InlinePolicy != "" {
			o.Policy = &role.InlinePolicy
		}
		for _, arn := range role.PolicyARNs {
			o.PolicyARNs = append(o.PolicyARNs, types.PolicyDescriptorType{Arn: &arn})
		}
	})
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}
