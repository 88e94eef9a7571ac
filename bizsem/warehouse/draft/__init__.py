"""A first policy from what a warehouse already says about itself."""

from bizsem.warehouse.draft.drafting import DraftedPolicy, draft_from_ddl, draft_policy

__all__ = ["DraftedPolicy", "draft_from_ddl", "draft_policy"]
