package awsapi

import "context"

// Paginator is any of the SDK's paginators.
type Paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// Collect returns the items of every page.
func Collect[Page, Options, Item any](ctx context.Context, pages Paginator[Page, Options], items func(Page) []Item, opts ...func(*Options)) ([]Item, error) {
	var all []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, opts...)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
