// The C++ standard library at work in a spreadsheet: formulas are matched by regular expressions, parsed into trees
// with virtual calls, evaluated through maps and std::function, and printed through streams.
// Usage: sheet SHEETS
#include <algorithm>
#include <cstdint>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <utility>
#include <vector>

using Lookup = std::function<double(const std::string &)>;

struct Formula {
    virtual ~Formula() = default;
    virtual double value(const Lookup &lookup) const = 0;
};

struct Number : Formula {
    double number;
    explicit Number(double number) : number(number)
    {
    }
    double value(const Lookup &) const override
    {
        return number;
    }
};

struct Reference : Formula {
    std::string cell;
    explicit Reference(std::string cell) : cell(std::move(cell))
    {
    }
    double value(const Lookup &lookup) const override
    {
        return lookup(cell);
    }
};

struct Operation : Formula {
    std::function<double(double, double)> apply;
    std::shared_ptr<Formula> left, right;
    double value(const Lookup &lookup) const override
    {
        return apply(left->value(lookup), right->value(lookup));
    }
};

// Formulas are in postfix order.
static std::shared_ptr<Formula> parse(const std::string &text)
{
    static const std::regex token(R"(([A-Z]\d+)|(\d+\.\d+)|([a-z]+))");
    static const std::map<std::string, std::function<double(double, double)>> operations = {
        {"minus", std::minus<>()},
        {"mean", [](double a, double b) { return (a + b) / 2; }},
        {"max", [](double a, double b) { return std::max(a, b); }},
    };
    std::vector<std::shared_ptr<Formula>> stack;
    for (std::sregex_iterator match(text.begin(), text.end(), token), end; match != end; ++match) {
        if ((*match)[1].matched) {
            stack.push_back(std::make_shared<Reference>(match->str()));
        } else if ((*match)[2].matched) {
            stack.push_back(std::make_shared<Number>(std::stod(match->str())));
        } else {
            auto operation = std::make_shared<Operation>();
            operation->apply = operations.at(match->str());
            operation->right = stack.back();
            stack.pop_back();
            operation->left = std::exchange(stack.back(), operation);
        }
    }
    return stack.back();
}

static std::string name_of(unsigned cell)
{
    return char('A' + cell % 26) + std::to_string(cell / 26);
}

static std::string formula_for(unsigned cell, std::mt19937 &random)
{
    static const char *const operations[] = {"minus", "mean", "max"};
    std::ostringstream text;
    text << std::fixed << std::setprecision(2) << random() % 10000 / 100.0;
    for (unsigned left = cell ? random() % 4 : 0; left > 0; left--)
        text << ' ' << name_of(random() % cell) << ' ' << operations[random() % 3];
    return text.str();
}

static std::vector<std::pair<std::string, double>>
calculate(const std::map<std::string, std::shared_ptr<Formula>> &sheet)
{
    std::unordered_map<std::string, double> values;
    Lookup lookup = [&](const std::string &cell) {
        auto known = values.find(cell);
        return known != values.end() ? known->second
                                     : values.emplace(cell, sheet.at(cell)->value(lookup)).first->second;
    };
    std::vector<std::pair<std::string, double>> rows;
    for (const auto &entry : sheet)
        rows.emplace_back(entry.first, lookup(entry.first));
    std::stable_sort(rows.begin(), rows.end(), [](const auto &a, const auto &b) { return a.second > b.second; });
    return rows;
}

int main(int argc, char **argv)
{
    std::mt19937 random(4);
    uint64_t checksum = 0;
    for (int left = argc > 1 ? std::stoi(argv[1]) : 1; left > 0; left--) {
        std::map<std::string, std::shared_ptr<Formula>> sheet;
        for (unsigned cell = 0; cell < 2000; cell++)
            sheet[name_of(cell)] = parse(formula_for(cell, random));
        for (int edit = 0; edit < 10; edit++) {
            unsigned cell = random() % 50;
            sheet[name_of(cell)] = parse(formula_for(cell, random));
            for (const auto &[name, value] : calculate(sheet))
                checksum = checksum * 31 + name.back() + static_cast<int64_t>(value);
        }
    }
    std::cout << "checksum " << checksum << '\n';
}
