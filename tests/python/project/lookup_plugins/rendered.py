from ansible import template
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None, host=None):
        if terms[0].startswith("="):
            trust = getattr(template, "trust_as_template", str)
            return [self._templar.template(trust("".join(["{{ ", terms[0][1:], " }}"])))]
        source = variables["hostvars"][host] if host else variables
        return [self._templar.template(source[term]) for term in terms]
