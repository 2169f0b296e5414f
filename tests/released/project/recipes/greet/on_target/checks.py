import greet

from jetwright.verify.smoke.on_target.kit import check, expect_equal


@check()
def greets():
    expect_equal("the greeting", greet.GREETING, "hello, world")
