add_test(no_discount ./test_shop 100 0 105)
add_test(big_discount_threshold /bin/sh -c "./test_shop 100 19 86")
add_test(big_discount ./test_shop)
# This one passes by failing.
add_test(small_discount ./test_shop 200 5 0)
set_tests_properties(small_discount PROPERTIES WILL_FAIL TRUE)
