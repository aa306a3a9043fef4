/* Migrations, on a copy of a database that 0.1.1 wrote. */
#include "config/file.h"
#include "daemon/store/schema.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

struct fixture {
    char path[32];
    struct database *database;
};

static int open_copy(void **state)
{
    static struct fixture fixture;
    struct buffer content = {0};
    struct fault fault;
    fixture = (struct fixture){"/tmp/tenure-schema-XXXXXX"};
    int file = mkstemp(fixture.path);
    assert_true(file_read("tests/e2e/state-0.1.1.db", MIB, &content, &fault));
    assert_int_equal(write(file, content.data, content.size), content.size);
    close(file);
    buffer_free(&content);
    fixture.database = database_open(fixture.path, &fault);
    *state = &fixture;
    return fixture.database == NULL;
}

static int remove_copy(void **state)
{
    struct fixture *fixture = *state;
    database_close(fixture->database);
    return unlink(fixture->path);
}

static int64_t number(struct database *database, const char *statement)
{
    struct fault fault;
    int64_t value;
    assert_true(database_read_number(database, statement, &value, &fault));
    return value;
}

static void it_reaches_the_present_schema_with_its_rows(void **state)
{
    struct database *database = ((struct fixture *)*state)->database;
    struct fault fault;
    assert_true(schema_migrate(&store_schema, database, &fault));
    assert_int_equal(number(database, "PRAGMA user_version"), store_schema.count);
    assert_int_equal(number(database, "SELECT count(*) FROM tenants"), 3);
    assert_int_equal(number(database, "SELECT count(*) FROM tokens JOIN modules USING (tenant)"), 1);
}

static void a_migration_is_applied_once_and_whole_or_not_at_all(void **state)
{
    struct database *database = ((struct fixture *)*state)->database;
    const char *migrations[] = {
        store_schema.migrations[0],
        "ALTER TABLE tenants ADD COLUMN rank INTEGER DEFAULT 1; UPDATE tenants SET rank = rank + 1",
        "CREATE TABLE extra (x); DELETE FROM modules; INSERT INTO missing VALUES (1)",
    };
    const struct schema schema = {migrations, COUNT_OF(migrations)};
    struct fault fault;
    assert_false(schema_migrate(&schema, database, &fault));
    assert_non_null(strstr(fault.message, "schema version 3"));
    assert_int_equal(number(database, "PRAGMA user_version"), 2);
    assert_int_equal(number(database, "SELECT count(*) FROM modules"), 1);

    migrations[2] = "CREATE TABLE extra (x)";
    for (int start = 0; start < 2; start++)
        assert_true(schema_migrate(&schema, database, &fault));
    assert_int_equal(number(database, "PRAGMA user_version"), 3);
    assert_int_equal(number(database, "SELECT sum(rank) FROM tenants"), 6);
    assert_false(schema_migrate(&(struct schema){migrations, 2}, database, &fault));
    assert_non_null(strstr(fault.message, "newer"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_reaches_the_present_schema_with_its_rows, open_copy, remove_copy),
        cmocka_unit_test_setup_teardown(a_migration_is_applied_once_and_whole_or_not_at_all, open_copy, remove_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
