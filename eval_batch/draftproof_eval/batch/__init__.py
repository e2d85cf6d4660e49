"""The steps of a batch evaluation, over a site's files: plan, answer each shard, merge."""
