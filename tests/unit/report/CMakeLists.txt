add_unit_test(test_report_text test_report_text.c)
add_unit_test(test_call_log test_call_log.c)
add_unit_test(test_busy_time test_busy_time.c)
