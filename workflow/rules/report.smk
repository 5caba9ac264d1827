from weightdecay.jobs.report import front_page


report: "../report/front_page.rst"


class FrontPage(dict):
    """The template can reach only `config`, and must read the results after they are made."""

    def read(self):
        return front_page(PROJECT)


if COMMAND.report:
    config["front_page"] = FrontPage()
