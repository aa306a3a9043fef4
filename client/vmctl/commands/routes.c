/* route. */
#include "client/vmctl/commands.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/pages.h"

void command_route_add(struct cli *cli)
{
    Tenure__V1__AddRouteRequest request = TENURE__V1__ADD_ROUTE_REQUEST__INIT;
    request.prefix = cli_operand(cli, 0);
    request.module = cli_operand(cli, 1);
    Tenure__V1__Route *route = cli_call(cli, "AddRoute", &request.base);
    if (!json_handles(cli, &route->base))
        text_line(stdout, "routed %s to %s", route->prefix, route->module);
}

void command_route_list(struct cli *cli)
{
    Tenure__V1__ListRoutesRequest request = TENURE__V1__LIST_ROUTES_REQUEST__INIT;
    Tenure__V1__ListRoutesResponse *reply = pages_read_all(cli, "ListRoutes", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "PREFIX", "MODULE", "DECLARED");
    for (size_t i = 0; i < reply->n_routes; i++)
        TABLE_ROW(&table, reply->routes[i]->prefix, reply->routes[i]->module,
                  reply->routes[i]->declared ? "yes" : "no");
    table_print(&table);
    putchar('\n');
    if (*reply->hosts)
        text_line(stdout, "Hosts: %s", reply->hosts);
    else
        puts("No request reaches these until an operator sets the tenant's `hosts`.");
}

void command_route_delete(struct cli *cli)
{
    Tenure__V1__DeleteRouteRequest request = TENURE__V1__DELETE_ROUTE_REQUEST__INIT;
    request.prefix = cli_operand(cli, 0);
    if (!json_handles(cli, cli_call(cli, "DeleteRoute", &request.base)))
        text_line(stdout, "deleted route %s", request.prefix);
}
