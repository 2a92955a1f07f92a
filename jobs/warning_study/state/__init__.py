"""`state-sample` and `state-validation`: an automatic state against what raters see."""
