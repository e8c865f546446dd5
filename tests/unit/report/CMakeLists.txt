add_unit_test(test_report_text test_report_text.c)
add_unit_test(test_call_log test_call_log.c)
