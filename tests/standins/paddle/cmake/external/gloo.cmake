set(GLOO_TAG v0.0.3)
at_tag(gloo ${GLOO_TAG})
