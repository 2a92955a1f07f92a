"""An adjudicator's rulings on the regions that reviewers dispute."""
